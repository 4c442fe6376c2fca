load("@cuda//:toolkit.bzl", "IF_CUDA")
load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "cuda",
    srcs = [
        "cublas.cc",
        "cublas_loader.cc",
        "cublas_loader.h",
        "cuda_allocators.cc",
        "cuda_allocators.h",
        "cuda_calls.cc",
        "cuda_driver.cc",
        "cuda_handles.cc",
        "cuda_pool.cc",
        "cuda_pool.h",
        "library_search.cc",
        "library_search.h",
        "peer_access.cc",
        "peer_access.h",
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
        "@cuda//:headers",
    ],
)
