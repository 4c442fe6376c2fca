load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_device"])

farhand_library(
    name = "host_allocator",
    srcs = ["host_allocator.cc"],
    hdrs = ["host_allocator.h"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//device:memory_pool",
    ],
)

farhand_library(
    name = "cpu",
    srcs = ["cpu_backend.cc"],
    hdrs = ["cpu_backend.h"],
    deps = [
        ":host_allocator",
        "//base:errors",
        "//base:host_limits",
        "//base:threads",
        "//device",
    ],
)
