load("@cuda//:toolkit.bzl", "IF_CUDA")
load("//third_party:cc.bzl", "farhand_gpu_plugin", "farhand_library")
load("//third_party:cuda.bzl", "cuda_object")

FAMILIES = [
    "array",
    "axis",
    "elementwise",
    "index",
    "reduction",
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
    srcs = [":%s_kernels" % family for family in FAMILIES],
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
        "cuda_kernels.h",
        "divider.h",
        "index_kernels.h",
    ],
    target_compatible_with = IF_CUDA,
    textual_hdrs = [
        "grid.cuh",
        "map.cuh",
        "pack.cuh",
        "team.cuh",
    ],
    deps = [
        "//device/cuda",
        "//kernels:functors",
        "//kernels:kernel",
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
