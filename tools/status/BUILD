load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "status",
    srcs = [
        "format.cc",
        "status.cc",
    ],
    hdrs = ["status.h"],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//client:session",
        "//client/core",
        "//client/ssh",
        "//proto:protocol",
        "//worker_cache",
    ],
)
