load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "selftest",
    srcs = [
        "behaviour_checks.cc",
        "checks.h",
        "op_checks.cc",
        "selftest.cc",
    ],
    hdrs = ["selftest.h"],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//client:farhand",
        "//ops",
        "//tensor",
        "//tools:worker_pair",
        "@conda//:protobuf",
    ],
)
