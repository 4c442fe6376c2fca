# A worker as an object, which a daemon serves or a client embeds. It assembles
# the devices, the store and the sessions.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "worker",
    srcs = [
        "gpu_loader.cc",
        "gpu_loader.h",
        "worker.cc",
    ],
    hdrs = ["worker.h"],
    linkopts = ["-ldl"],
    visibility = ["//:above_worker"],
    deps = [
        "//base:errors",
        "//base:host_limits",
        "//base:version",
        "//device",
        "//device/cpu",
        "//device/gpu",
        "//kernels:kernel",
        "//kernels/cpu",
        "//ops",
        "//worker/context",
        "//worker/session",
        "//worker_cache/calls",
        "//worker_cache/grpc",
    ],
)
