load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "tensor_test",
    srcs = [
        "device_name_test.cc",
        "host_tensor_test.cc",
        "npy_test.cc",
    ],
    data = [
        "npy_samples.py",
        "@conda//:python",
    ],
    deps = [
        "//tensor",
        "//tensor:device_name",
        "//tensor:files",
    ],
)
