# The internal interface for the Python extension and the command line.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "binding",
    srcs = ["binding.cc"],
    hdrs = ["binding.h"],
    visibility = ["//:above_client"],
    deps = [
        "//client:session",
        "//client:types",
        "//client/core",
        "//ops",
        "//worker_cache/cluster",
    ],
)
