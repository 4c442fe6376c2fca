# What the backends' kernels share.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_kernels"])

exports_files(["gpu_plugin.lds"])

farhand_library(
    name = "functors",
    hdrs = [
        "element.h",
        "functors.h",
        "functors/activation.h",
        "functors/arithmetic.h",
        "functors/bitwise.h",
        "functors/comparison.h",
        "functors/floating.h",
        "normalizers.h",
        "reducers.h",
        "sort_key.h",
    ],
    # Its float16 routines, which are too new for the libgcc_s of many hosts.
    linkopts = ["-lgcc"],
    deps = ["//tensor"],
)

farhand_library(
    name = "kernel",
    srcs = [
        "combine.cc",
        "gemm_plan.cc",
        "gpu_plugin.cc",
        "index_plans.cc",
        "kernel.cc",
        "loop_nest.cc",
        "plans.cc",
        "scratch.cc",
    ],
    hdrs = [
        "combine.h",
        "gemm_plan.h",
        "gpu_plugin.h",
        "index_plans.h",
        "kernel.h",
        "loop_nest.h",
        "plans.h",
        "scratch.h",
    ],
    deps = [
        ":functors",
        "//base:errors",
        "//base:version",
        "//device",
        "//ops",
        "//tensor",
    ],
)
