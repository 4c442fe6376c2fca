load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "remote_mgr_test",
    srcs = ["remote_mgr_test.cc"],
    deps = [
        "//device/cpu:host_allocator",
        "//remote_mgr",
    ],
)
