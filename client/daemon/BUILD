# Starts workers as child processes, for the demo, the self-test and tests.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "daemon",
    srcs = ["daemon.cc"],
    hdrs = ["daemon.h"],
    visibility = ["//:above_client"],
    deps = [
        "//base:errors",
        "//base:subprocess",
        "//client:session",
    ],
)
