# How clients and peers reach workers: a cache of connections, by worker name.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "worker_cache",
    srcs = ["grpc_worker_cache.cc"],
    hdrs = ["grpc_worker_cache.h"],
    visibility = ["//:above_worker_cache"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//worker_cache/calls",
        "//worker_cache/cluster",
        "//worker_cache/grpc",
        "//worker_cache/transport",
    ],
)

farhand_library(
    name = "job",
    hdrs = ["job.h"],
    visibility = ["//:above_worker_cache"],
)

# Defined in grpc/, beside the other settings.
farhand_library(
    name = "tune_process",
    hdrs = ["tune_process.h"],
    visibility = ["//:above_worker_cache"],
)

filegroup(
    name = "public_headers",
    srcs = [
        "job.h",
        "tune_process.h",
    ],
    visibility = ["//:__pkg__"],
)
