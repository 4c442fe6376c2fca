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
        ":fourier_kernels",
        ":random_kernels",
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

# Apart, since they need options of their own. See kernels/random/exact_math.h.
cc_library(
    name = "random_kernels",
    srcs = [
        "cpu_kernels.h",
        "random_kernels.cc",
        "sample_loops.cc",
        "sample_loops.h",
    ],
    copts = [
        "-O3",
        "-ffp-contract=off",
    ],
    textual_hdrs = ["sample_loops.cc"],
    visibility = ["//visibility:private"],
    deps = [
        "//base:threads",
        "//kernels:kernel",
        "//kernels/random",
        "@conda//:highway",
    ],
)

# Apart, since pocketfft is about a fifth faster at -O3.
cc_library(
    name = "fourier_kernels",
    srcs = [
        "cpu_kernels.h",
        "fourier_kernels.cc",
    ],
    copts = ["-O3"],
    visibility = ["//visibility:private"],
    deps = [
        "//base:threads",
        "//kernels:kernel",
        "//ops",
        "//tensor",
        "@pocketfft",
    ],
)
