# How clients and peers reach workers.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_worker_cache"])

farhand_library(
    name = "cluster_spec",
    srcs = [
        "address.cc",
        "cluster_spec.cc",
    ],
    hdrs = [
        "address.h",
        "cluster_spec.h",
        "job.h",
    ],
    deps = [
        "//base:errors",
        "//tensor:device_name",
    ],
)

farhand_library(
    name = "resolver",
    srcs = [
        "resolver.cc",
        "slurm_nodes.cc",
        "slurm_nodes.h",
    ],
    hdrs = ["resolver.h"],
    deps = [
        "//base:errors",
        "//base:sync",
    ],
)

farhand_library(
    name = "worker_interface",
    hdrs = [
        "sink.h",
        "worker_interface.h",
    ],
    deps = [
        "//proto:worker",
        "@conda//:absl",
    ],
)

farhand_library(
    name = "bulk",
    srcs = [
        "bulk_read.cc",
        "bulk_write.cc",
        "chunks.cc",
    ],
    hdrs = [
        "bulk_read.h",
        "bulk_write.h",
        "chunks.h",
    ],
    deps = [
        ":worker_interface",
        "//base:errors",
        "//base:sync",
        "//tensor",
    ],
)

farhand_library(
    name = "grpc_settings",
    srcs = [
        "credentials.cc",
        "grpc_settings.cc",
    ],
    hdrs = [
        "credentials.h",
        "grpc_settings.h",
        "tune_process.h",
    ],
    deps = [
        ":cluster_spec",
        ":resolver",
        "//base:errors",
        "//proto:protocol",
        "@conda//:crypto",
        "@conda//:grpc",
    ],
)

farhand_library(
    name = "grpc_worker_env",
    srcs = [
        "grpc_worker_env.cc",
        "polled_queue.cc",
        "port_listener.cc",
    ],
    hdrs = [
        "grpc_worker_env.h",
        "polled_queue.h",
        "port_listener.h",
    ],
    deps = [
        ":cluster_spec",
        ":grpc_settings",
        ":resolver",
        "//base:errors",
        "//base:host_limits",
        "//base:sync",
        "//base:threads",
        "@conda//:grpc",
    ],
)

farhand_library(
    name = "grpc_stream",
    srcs = ["grpc_stream.cc"],
    hdrs = ["grpc_stream.h"],
    deps = [
        ":grpc_worker_env",
        ":worker_interface",
        "//base:errors",
        "//base:sync",
        "@conda//:grpc",
    ],
)

farhand_library(
    name = "worker_cache",
    srcs = [
        "grpc_remote_worker.cc",
        "grpc_worker_cache.cc",
        "local_worker.cc",
        "local_worker.h",
        "retry.cc",
    ],
    hdrs = [
        "grpc_remote_worker.h",
        "grpc_worker_cache.h",
        "retry.h",
    ],
    deps = [
        ":cluster_spec",
        ":grpc_settings",
        ":grpc_stream",
        ":grpc_worker_env",
        ":resolver",
        ":worker_interface",
        "//base:errors",
        "//base:sync",
        "//base:threads",
        "@conda//:grpc",
    ],
)

filegroup(
    name = "public_headers",
    srcs = [
        "job.h",
        "tune_process.h",
    ],
)

farhand_library(
    name = "discovery",
    srcs = ["discovery.cc"],
    hdrs = ["discovery.h"],
    deps = [
        ":cluster_spec",
        "//base:errors",
        "@conda//:json",
    ],
)
