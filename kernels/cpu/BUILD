load("@rules_cc//cc:defs.bzl", "cc_library")
load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_kernels"])

farhand_library(
    name = "cpu",
    srcs = [
        "array_kernels.cc",
        "axis_kernels.cc",
        "blas_access.cc",
        "copy.cc",
        "copy.h",
        "counting_kernels.cc",
        "cpu_kernels.cc",
        "factorization_kernels.cc",
        "index_kernels.cc",
        "lapack_batch.h",
        "map.cc",
        "map.h",
        "matrix_kernels.cc",
        "sort_kernels.cc",
    ],
    hdrs = [
        "blas_access.h",
        "cpu_kernels.h",
    ],
    copts = select({
        "//third_party:fuzzing": [],
        # At -O2 GCC vectorizes only loops whose length it knows.
        "//conditions:default": ["-fvect-cost-model=dynamic"],
    }),
    slow_srcs = [
        "elementwise_kernels.cc",
        "reduction_kernels.cc",
    ],
    deps = [
        ":simd",
        "//base:errors",
        "//base:threads",
        "//kernels:functors",
        "//kernels:kernel",
        "//ops",
        "//tensor",
        "@conda//:highway",
        "@conda//:openblas",
    ],
)

# Apart, since the file includes itself.
cc_library(
    name = "simd",
    srcs = ["simd.cc"],
    hdrs = ["simd.h"],
    textual_hdrs = ["simd.cc"],
    deps = [
        "//kernels:functors",
        "@conda//:highway",
    ],
)
