# The C++ client's public API. client/core/ does the work behind it.

load("//third_party:cc.bzl", "farhand_library")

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
        "//worker_cache:job",
        "//worker_cache:tune_process",
    ],
)

farhand_library(
    name = "session",
    srcs = [
        "collectives.cc",
        "linalg.cc",
        "nn.cc",
        "ops.cc",
        "profile.cc",
        "session.cc",
        "tensor.cc",
    ],
    hdrs = [
        "collectives.h",
        "linalg.h",
        "nn.h",
        "ops.h",
        "profile.h",
    ],
    visibility = ["//:above_client"],
    deps = [
        ":types",
        "//base:errors",
        "//client/core",
        "//client/profiler",
        "//client/trace:client_log",
        "//ops",
        "//proto:protocol",
        "//tensor",
        "//worker_cache/cluster:discovery",
    ],
)

# The declarations of Session and Tensor, which client/core/ takes and returns.
# Their methods are in :session.
farhand_library(
    name = "types",
    hdrs = [
        "call_types.h",
        "session.h",
        "tensor.h",
    ],
    visibility = [":__subpackages__"],
    deps = [
        "//ops",
        "//tensor",
        "//tensor:files",
        "//worker_cache:job",
    ],
)

filegroup(
    name = "public_headers",
    srcs = [
        "collectives.h",
        "farhand.h",
        "linalg.h",
        "nn.h",
        "ops.h",
        "profile.h",
        "session.h",
        "tensor.h",
    ],
    visibility = ["//:__pkg__"],
)
