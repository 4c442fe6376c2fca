load("@cuda//:toolkit.bzl", "IF_CUDA")
load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "cuda",
    srcs = [
        "cublas.cc",
        "cuda_allocators.cc",
        "cuda_allocators.h",
        "cuda_calls.cc",
        "cuda_driver.cc",
        "cuda_handles.cc",
    ],
    hdrs = [
        "cublas.h",
        "cuda_calls.h",
        "cuda_driver.h",
        "cuda_handles.h",
    ],
    target_compatible_with = IF_CUDA,
    visibility = ["//:above_device"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//device",
        "@cuda//:runtime",
    ],
)
