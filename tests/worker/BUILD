load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "executor_test",
    srcs = [
        "executor_test.cc",
        "overtaking_test.cc",
    ],
    deps = [
        "//device/cpu:host_allocator",
        "//worker/execution",
    ],
)
