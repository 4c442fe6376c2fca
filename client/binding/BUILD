# The internal interface for the Python extension and the command line.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "binding",
    srcs = [
        "binding.cc",
        "torch_device.cc",
    ],
    hdrs = [
        "binding.h",
        "torch_device.h",
    ],
    visibility = ["//:above_client"],
    deps = [
        "//client:session",
        "//client:types",
        "//client/core",
        "//ops",
        "//pytorch:client_api",
        "//worker_cache/cluster",
    ],
)
