# A worker inside the client's process: the one place that knows both.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "embedded",
    srcs = ["embedded_session.cc"],
    hdrs = ["embedded_session.h"],
    visibility = ["//:above_embedded"],
    deps = [
        "//base:errors",
        "//client:session",
        "//client/core",
        "//worker",
    ],
)
