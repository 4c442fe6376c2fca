load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library")

cc_binary(
    name = "demo",
    data = [
        "digits.npy",
        "//tools:farhand-worker-without-cuda",
    ],
    visibility = ["//:above_tools"],
    deps = [":pca"],
)

farhand_library(
    name = "pca",
    srcs = [
        "demo_main.cc",
        "local_check.cc",
        "local_check.h",
        "principal_component.cc",
        "principal_component.h",
    ],
    deps = [
        "//base:errors",
        "//client:farhand",
        "//client/daemon",
        "//kernels:functors",
        "//tensor",
        "//tools:program",
        "@conda//:openblas",
    ],
)

genrule(
    name = "digits",
    srcs = ["write_digits.py"],
    outs = ["digits.npy"],
    cmd = "$(location @conda//:python) $< $@",
    tools = ["@conda//:python"],
)
