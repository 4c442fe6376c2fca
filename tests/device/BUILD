load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "device_test",
    srcs = [
        "device_resources_manager_test.cc",
        "memory_test.cc",
    ],
    deps = [
        "//device",
        "//device:memory_pool",
        "//device/cpu",
        "//device/cpu:host_allocator",
    ],
)
