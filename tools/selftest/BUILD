load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "selftest",
    srcs = [
        "behaviour_checks.cc",
        "op_checks.cc",
        "operands.cc",
        "selftest.cc",
        "trials.cc",
        "trials.h",
    ],
    hdrs = [
        "checks.h",
        "operands.h",
        "selftest.h",
    ],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//client:farhand",
        "//ops",
        "//tensor",
        "//tools:worker_pair",
        "//worker_cache/cluster",
        "@conda//:protobuf",
    ],
)
