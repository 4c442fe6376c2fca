# The C++ client.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_client"])

farhand_library(
    name = "farhand",
    hdrs = ["farhand.h"],
    visibility = ["//visibility:public"],
    deps = [
        ":session",
        "//base:errors",
        "//ops",
        "//tensor",
        "//tensor:files",
        "//worker_cache:cluster_spec",
        "//worker_cache:grpc_settings",
    ],
)

farhand_library(
    name = "batch_queue",
    srcs = ["batch_queue.cc"],
    hdrs = ["batch_queue.h"],
    deps = [
        "//ops",
        "//ops:signature_codec",
        "//proto:protocol",
    ],
)

farhand_library(
    name = "dispatcher",
    srcs = [
        "dispatcher.cc",
        "dispatcher_bulk.cc",
        "dispatcher_links.cc",
        "dispatcher_questions.cc",
        "op_stream.cc",
        "relay.cc",
        "sender.h",
        "topology.cc",
    ],
    hdrs = [
        "dispatcher.h",
        "link.h",
        "op_stream.h",
        "relay.h",
        "topology.h",
    ],
    deps = [
        ":batch_queue",
        "//base:errors",
        "//base:sync",
        "//base:threads",
        "//base:version",
        "//remote_mgr",
        "//tensor:device_name",
        "//worker_cache",
        "//worker_cache:bulk",
    ],
)

farhand_library(
    name = "session",
    srcs = [
        "client_credentials.cc",
        "linalg.cc",
        "nn.cc",
        "ops.cc",
        "session.cc",
        "session_core.cc",
        "session_data.cc",
        "session_files.cc",
        "session_names.cc",
        "session_ops.cc",
        "tensor.cc",
    ],
    hdrs = [
        "client_credentials.h",
        "linalg.h",
        "nn.h",
        "op_origin.h",
        "ops.h",
        "session.h",
        "session_core.h",
        "tensor.h",
    ],
    deps = [
        ":dispatcher",
        "//base:errors",
        "//device:memory_pool",
        "//device/cpu:host_allocator",
        "//ops",
        "//ops:signature_codec",
        "//tensor",
        "//tensor:files",
        "//worker_cache",
        "//worker_cache:bulk",
        "//worker_cache:discovery",
    ],
)

farhand_library(
    name = "daemon",
    srcs = ["daemon.cc"],
    hdrs = ["daemon.h"],
    deps = [
        ":session",
        "//base:errors",
        "//base:subprocess",
    ],
)

filegroup(
    name = "public_headers",
    srcs = [
        "farhand.h",
        "linalg.h",
        "nn.h",
        "ops.h",
        "session.h",
        "tensor.h",
    ],
)
