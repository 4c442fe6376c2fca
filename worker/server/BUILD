# Puts a worker on a port: the gRPC service, health, reflection and metrics.

load("//third_party:cc.bzl", "farhand_library")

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
    visibility = ["//:above_worker"],
    deps = [
        "//base:errors",
        "//proto:health",
        "//proto:reflection",
        "//worker",
        "//worker/context",
        "//worker_cache/cluster",
        "//worker_cache/grpc",
        "@conda//:prometheus",
    ],
)
