# The CUDA backend and its compiled kernels, run without a GPU.

load("@cuda//:toolkit.bzl", "IF_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library")
load(":stand_in.bzl", "STAND_IN_DATA", "STAND_IN_ENV")

package(default_testonly = True)

farhand_library(
    name = "op_costs",
    srcs = ["op_costs.cc"],
    hdrs = ["op_costs.h"],
    target_compatible_with = IF_CUDA,
    deps = [
        "//client:farhand",
        "//tests/support/cuda:stand_in",
        "//tools:embedded",
    ],
)

cc_binary(
    name = "instruction_counts",
    srcs = ["instruction_counts.cc"],
    data = STAND_IN_DATA,
    env = STAND_IN_ENV,
    target_compatible_with = IF_CUDA,
    deps = [":op_costs"],
)
