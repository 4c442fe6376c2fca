load("//third_party:cc.bzl", "farhand_gpu_plugin")

farhand_gpu_plugin(
    name = "libfake_gpu.so",
    testonly = True,
    srcs = ["fake_gpu.cc"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//base:threads",
        "//base:time_span",
        "//device/cpu:host_allocator",
        "//kernels:kernel",
        "//kernels/cpu",
    ],
)
