# The calls that a worker answers, as an interface that knows no network.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "calls",
    hdrs = [
        "sink.h",
        "worker_interface.h",
    ],
    visibility = ["//:above_worker_cache"],
    deps = [
        "//proto:worker",
        "@conda//:absl",
    ],
)
