# A worker's sessions: their leases, their calls, and the decoding of their batches
# into tasks.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "session",
    srcs = [
        "batch_interpreter.cc",
        "call_handlers.cc",
        "profile_handler.cc",
        "session_registry.cc",
        "session_report.cc",
        "session_report.h",
        "stats_task.cc",
        "stats_task.h",
        "worker_session.cc",
    ],
    hdrs = [
        "batch_interpreter.h",
        "call_handlers.h",
        "profile_handler.h",
        "session_registry.h",
        "worker_session.h",
    ],
    visibility = ["//worker:__pkg__"],
    deps = [
        "//base:errors",
        "//base:threads",
        "//base:version",
        "//ops:signature_codec",
        "//worker/compute",
        "//worker/context",
        "//worker/questions",
        "//worker/torch",
        "//worker/transfer",
        "//worker_cache/bulk",
        "//worker_cache/calls",
    ],
)
