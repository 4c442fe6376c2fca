# The daemon, as a library.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_worker"])

farhand_library(
    name = "executor",
    srcs = [
        "execution/executor.cc",
        "execution/memory_admission.cc",
        "execution/overtaking.cc",
    ],
    hdrs = [
        "execution/executor.h",
        "execution/memory_admission.h",
        "execution/overtaking.h",
        "execution/task.h",
    ],
    deps = [
        "//base:errors",
        "//device:memory_pool",
        "//proto:protocol",
        "//remote_mgr",
    ],
)

# What a worker's sessions share.
farhand_library(
    name = "holdings",
    srcs = [
        "data_folder.cc",
        "name_table.cc",
        "op_catalog.cc",
    ],
    hdrs = [
        "data_folder.h",
        "name_table.h",
        "op_catalog.h",
    ],
    deps = [
        "//base:errors",
        "//base:threads",
        "//ops",
        "//tensor",
        "//tensor:files",
    ],
)

farhand_library(
    name = "session",
    srcs = [
        "batch_interpreter.cc",
        "execution/cpu_fallback.cc",
        "execution/cpu_fallback.h",
        "execution/op_runner.cc",
        "execution/op_task.cc",
        "execution/write_task.cc",
        "file_tasks.cc",
        "file_tasks.h",
        "gpu_chunks.cc",
        "gpu_chunks.h",
        "inbox.cc",
        "local_copy.cc",
        "local_copy.h",
        "outbox.cc",
        "payload.cc",
        "payload.h",
        "peer.cc",
        "queries.cc",
        "queries.h",
        "questions.cc",
        "replier.cc",
        "session_report.cc",
        "session_report.h",
        "worker_session.cc",
    ],
    hdrs = [
        "batch_interpreter.h",
        "counters.h",
        "execution/op_runner.h",
        "execution/op_task.h",
        "execution/write_task.h",
        "inbox.h",
        "options.h",
        "outbox.h",
        "peer.h",
        "question.h",
        "questions.h",
        "replier.h",
        "session_state.h",
        "worker_session.h",
    ],
    deps = [
        ":executor",
        ":holdings",
        "//base:errors",
        "//base:threads",
        "//device",
        "//kernels:kernel",
        "//kernels/cpu",
        "//ops",
        "//ops:signature_codec",
        "//proto:protocol",
        "//remote_mgr",
        "//tensor",
        "//tensor:files",
        "//worker_cache",
        "//worker_cache:bulk",
    ],
)

farhand_library(
    name = "worker",
    srcs = [
        "calls.cc",
        "calls.h",
        "gpu_loader.cc",
        "gpu_loader.h",
        "session_registry.cc",
        "session_registry.h",
        "worker.cc",
    ],
    hdrs = ["worker.h"],
    linkopts = ["-ldl"],
    deps = [
        ":session",
        "//base:errors",
        "//base:host_limits",
        "//base:version",
        "//device",
        "//device/cpu",
        "//device/gpu",
        "//kernels:kernel",
        "//kernels/cpu",
        "//ops",
        "//worker_cache:bulk",
        "//worker_cache:grpc_worker_env",
        "//worker_cache:worker_interface",
    ],
)

farhand_library(
    name = "server",
    srcs = [
        "grpc_service.cc",
        "grpc_service.h",
        "health.cc",
        "health.h",
        "metrics.cc",
        "metrics.h",
        "reflection.cc",
        "reflection.h",
        "server.cc",
    ],
    hdrs = ["server.h"],
    deps = [
        ":worker",
        "//base:errors",
        "//proto:health",
        "//proto:reflection",
        "//worker_cache:grpc_settings",
        "//worker_cache:grpc_stream",
        "@conda//:prometheus",
    ],
)
