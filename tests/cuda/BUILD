# The CUDA backend and its compiled kernels, run without a GPU.

load("@cuda//:toolkit.bzl", "IF_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library", "farhand_test")
load(":stand_in.bzl", "STAND_IN_DATA", "STAND_IN_ENV", "stand_in_test")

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

farhand_library(
    name = "on_stand_in",
    hdrs = ["on_stand_in.h"],
    target_compatible_with = IF_CUDA,
    deps = [
        "//client:farhand",
        "//tests/support",
        "//tools:embedded",
        "//tools/selftest",
    ],
)

farhand_test(
    name = "ptx_test",
    srcs = ["ptx_test.cc"],
    target_compatible_with = IF_CUDA,
    deps = ["//tests/support/cuda/ptx"],
)

stand_in_test(
    name = "kernels_test",
    srcs = ["kernels_test.cc"],
    deps = [
        ":on_stand_in",
        "//tensor",
        "//tests/support:cluster",
    ],
)

stand_in_test(
    name = "oldest_gpu_test",
    srcs = ["oldest_gpu_test.cc"],
    env = {"FARHAND_STAND_IN_CAPABILITY": "7.5"},
    deps = [
        ":on_stand_in",
        "//ops",
    ],
)

stand_in_test(
    name = "stand_in_test",
    srcs = ["stand_in_test.cc"],
    deps = ["@cuda//:headers"],
)

stand_in_test(
    name = "cost_test",
    srcs = ["cost_test.cc"],
    deps = [
        ":on_stand_in",
        ":op_costs",
    ],
)

stand_in_test(
    name = "kernel_paths_test",
    srcs = [
        "kernel_paths_test.cc",
        "subscripts_test.cc",
    ],
    deps = [
        ":on_stand_in",
        "//kernels/cuda:cub_headers",
        "//tensor",
        "//tests/support:cluster",
    ],
)

stand_in_test(
    name = "host_test",
    srcs = [
        "daemons_test.cc",
        "host_test.cc",
    ],
    deps = [
        "//base:errors",
        "//tests/support:cluster",
        "//tools:embedded",
        "//tools/selftest",
        "@cuda//:headers",
    ],
)

stand_in_test(
    name = "profile_test",
    srcs = ["profile_test.cc"],
    deps = [
        ":on_stand_in",
        "//tests/support:traces",
        "@cuda//:headers",
    ],
)
