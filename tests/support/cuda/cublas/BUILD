# A stand-in for cuBLAS. Nothing links it: the backend must find it as it finds
# the real one, so tests put this folder in LD_LIBRARY_PATH.

load("@cuda//:toolkit.bzl", "IF_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_binary")

cc_binary(
    name = "libcublas.so.13",
    testonly = True,
    srcs = [
        "cublas_calls.cc",
        "gemm.cc",
        "gemm.h",
    ],
    copts = ["-O3"],
    linkopts = ["-Wl,-soname,libcublas.so.13"],
    linkshared = True,
    target_compatible_with = IF_CUDA,
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//tests/support/cuda:runtime_headers",
        "//tests/support/cuda:stand_in",
    ],
)
