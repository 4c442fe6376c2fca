# The two ways to call a worker, over gRPC and within the process, and retries.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "transport",
    srcs = [
        "grpc_remote_worker.cc",
        "local_worker.cc",
        "retry.cc",
    ],
    hdrs = [
        "grpc_remote_worker.h",
        "local_worker.h",
        "retry.h",
    ],
    visibility = [
        "//client/stream:__pkg__",
        "//tests:__subpackages__",
        "//worker_cache:__pkg__",
    ],
    deps = [
        "//base:errors",
        "//base:sync",
        "//base:threads",
        "//worker_cache/calls",
        "//worker_cache/cluster",
        "//worker_cache/grpc",
        "@conda//:grpc",
    ],
)
