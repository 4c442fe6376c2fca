# Farhand's use of gRPC, at both ends of a call: settings, completion queues and
# their threads, streams, and the listener.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "grpc",
    srcs = [
        "grpc_settings.cc",
        "grpc_stream.cc",
        "grpc_worker_env.cc",
        "polled_queue.cc",
        "port_listener.cc",
    ],
    hdrs = [
        "grpc_settings.h",
        "grpc_stream.h",
        "grpc_worker_env.h",
        "polled_queue.h",
        "port_listener.h",
    ],
    visibility = ["//:above_worker_cache"],
    deps = [
        "//base:errors",
        "//base:host_limits",
        "//base:sync",
        "//base:threads",
        "//proto:protocol",
        "//worker_cache:tune_process",
        "//worker_cache/calls",
        "//worker_cache/cluster",
        "@conda//:grpc",
    ],
)
