# Runs other programs from within a user's.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "process",
    srcs = ["child_process.cc"],
    hdrs = ["child_process.h"],
    visibility = ["//client:__subpackages__"],
    deps = [
        "//base:errors",
        "//base:threads",
        "//tensor:files",
    ],
)
