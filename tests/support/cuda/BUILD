# A stand-in for the CUDA runtime. Start at stand_in.h.

load("@cuda//:toolkit.bzl", "IF_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//third_party:cc.bzl", "farhand_gpu_plugin")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

# The real CUDA backend, on the stand-in. FARHAND_INTERNAL_GPU_BACKEND names it.
farhand_gpu_plugin(
    name = "libfarhand_cuda_on_stand_in.so",
    srcs = ["//kernels/cuda:kernels"],
    target_compatible_with = IF_CUDA,
    deps = [
        ":stand_in",
        "//kernels/cuda:host_code",
    ],
)

# The runtime is a shared library, so that a test, the backend and cuBLAS all
# see one state.
cc_library(
    name = "stand_in",
    srcs = [":libcuda_stand_in.so"],
    hdrs = ["stand_in.h"],
    target_compatible_with = IF_CUDA,
)

cc_binary(
    name = "libcuda_stand_in.so",
    srcs = [
        "copy_calls.cc",
        "device_calls.cc",
        "device_memory.cc",
        "environment.cc",
        "environment.h",
        "kernel_calls.cc",
        "kernel_registry.cc",
        "memory_calls.cc",
        "runtime.cc",
        "stand_in.cc",
        "stream_calls.cc",
    ],
    linkopts = ["-Wl,-soname,libcuda_stand_in.so"],
    linkshared = True,
    target_compatible_with = IF_CUDA,
    deps = [":runtime_headers"],
)

cc_library(
    name = "runtime_headers",
    hdrs = [
        "device_memory.h",
        "kernel_registry.h",
        "runtime.h",
        "stand_in.h",
        "streams.h",
    ],
    target_compatible_with = IF_CUDA,
    visibility = [":__subpackages__"],
    deps = [
        "//tests/support/cuda/ptx",
        "@cuda//:headers",
    ],
)
