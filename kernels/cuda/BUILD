load("@cuda//:toolkit.bzl", "IF_CUDA")
load("//third_party:cc.bzl", "farhand_gpu_plugin", "farhand_library")
load("//third_party:cuda.bzl", "cuda_object")

FAMILIES = [
    "array",
    "axis",
    "counting",
    "elementwise",
    "index",
    "mask",
    "normalizer",
    "pick",
    "reduction",
    "scan",
    "selection",
    "sort",
]

farhand_gpu_plugin(
    name = "libfarhand_cuda.so",
    srcs = [":kernels"],
    target_compatible_with = IF_CUDA,
    visibility = ["//:above_kernels"],
    deps = [
        ":host_code",
        "@cuda//:runtime",
    ],
)

filegroup(
    name = "kernels",
    srcs = [":%s_kernels" % family for family in FAMILIES] + [
        ":cub_algorithms",
        ":random_kernels",
    ],
    visibility = ["//tests/support/cuda:__pkg__"],
)

farhand_library(
    name = "host_code",
    srcs = [
        "matrix_kernels.cc",
        "plugin.cc",
    ],
    target_compatible_with = IF_CUDA,
    visibility = ["//tests/support/cuda:__pkg__"],
    deps = [":headers"],
)

farhand_library(
    name = "headers",
    hdrs = [
        "axis_kernels.h",
        "cuda_kernels.h",
        "index_kernels.h",
    ],
    target_compatible_with = IF_CUDA,
    textual_hdrs = [
        "grid.cuh",
        "integers.cuh",
        "last_positions.cuh",
        "map.cuh",
        "pack.cuh",
        "team.cuh",
        "transpose.cuh",
    ],
    deps = [
        ":cub_headers",
        "//device/cuda",
        "//kernels:functors",
        "//kernels:kernel",
    ],
)

# Apart from the other headers, so that a change to those does not compile CUB
# again for each architecture.
farhand_library(
    name = "cub_headers",
    hdrs = [
        "cub_algorithms.h",
        "divider.h",
    ],
    target_compatible_with = IF_CUDA,
    visibility = ["//tests/cuda:__pkg__"],
    deps = ["@cuda//:headers"],
)

cuda_object(
    name = "cub_algorithms",
    src = "cub_algorithms.cu",
    target_compatible_with = IF_CUDA,
    tuned_for_each_arch = True,
    deps = [":cub_headers"],
)

cuda_object(
    name = "random_kernels",
    src = "random_kernels.cu",
    # See kernels/random/exact_math.h.
    copts = ["--fmad=false"],
    target_compatible_with = IF_CUDA,
    deps = [
        ":headers",
        "//kernels/random",
    ],
)

[
    cuda_object(
        name = family + "_kernels",
        src = family + "_kernels.cu",
        target_compatible_with = IF_CUDA,
        deps = [":headers"],
    )
    for family in FAMILIES
]
