"""Runs programs on the stand-in for CUDA; see tests/support/cuda/stand_in.h."""

load("@cuda//:toolkit.bzl", "IF_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_test")
load("//third_party:cc.bzl", "farhand_library")

_BACKEND = "//tests/support/cuda:libfarhand_cuda_on_stand_in.so"

# For a program whose workers, embedded or not, are to have the stand-in's GPUs.
STAND_IN_DATA = [_BACKEND, "//tests/support/cuda/cublas:libcublas.so.13"]
STAND_IN_ENV = {
    "FARHAND_INTERNAL_GPU_BACKEND": "$(rootpath %s)" % _BACKEND,
    "LD_LIBRARY_PATH": "tests/support/cuda/cublas",
}

def stand_in_test(name, srcs, deps, data = [], env = {}, **kwargs):
    """A GoogleTest program whose workers run the CUDA backend on the stand-in.

    Args:
      name: The target.
      srcs: Its test files.
      deps: What they include, beyond stand_in.h and //tests/support.
      data: What they run or read.
      env: Variables to add to STAND_IN_ENV, or to replace in it.
      **kwargs: For cc_test.
    """
    farhand_library(
        name = name + "_cases",
        testonly = True,
        srcs = srcs,
        target_compatible_with = IF_CUDA,
        deps = deps + ["//tests/support", "//tests/support/cuda:stand_in"],
    )
    cc_test(
        name = name,
        data = data + STAND_IN_DATA,
        env = STAND_IN_ENV | env,
        target_compatible_with = IF_CUDA,
        deps = [name + "_cases", "//tests/support:main"],
        **kwargs
    )
