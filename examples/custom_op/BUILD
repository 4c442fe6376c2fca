load("@cuda//:toolkit.bzl", "HOME", "IF_CUDA")
load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cuda.bzl", "cuda_object")

package(default_visibility = ["//tests:__subpackages__"])

exports_files(["client.py"])

cc_binary(
    name = "worker",
    srcs = select({
        "//third_party:sanitized": [":without_cuda"],
        "//conditions:default": [":with_cuda" if HOME else ":without_cuda"],
    }),
    deps = [
        "//tools:worker_main",
        "@cuda//:runtime",
    ],
)

cuda_object(
    name = "with_cuda",
    src = "swiglu.cu",
    target_compatible_with = IF_CUDA,
    deps = ["//tools:worker_main"],
)

genrule(
    name = "without_cuda",
    srcs = ["swiglu.cu"],
    outs = ["swiglu.cc"],
    cmd = "cp $< $@",
)

cc_binary(
    name = "client",
    srcs = ["client.cc"],
    deps = ["//client:farhand"],
)
