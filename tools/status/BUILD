load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "status",
    srcs = [
        "format.cc",
        "status.cc",
        "watch.cc",
    ],
    hdrs = [
        "status.h",
        "watch.h",
    ],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//client:session",
        "//client/core",
        "//client/ssh",
        "//proto:protocol",
        "//worker_cache",
    ],
)
