load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "certs",
    srcs = ["certs.cc"],
    hdrs = ["certs.h"],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//tensor:files",
        "//worker_cache/cluster",
    ],
)
