# The random number generator and its samplers, for the CPU and CUDA alike.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "random",
    hdrs = [
        "calls.h",
        "exact_math.h",
        "philox.h",
        "rejection_samplers.h",
        "standard_samplers.h",
    ],
    visibility = ["//:above_kernels"],
    deps = [
        "//kernels:functors",
        "//kernels:kernel",
    ],
)
