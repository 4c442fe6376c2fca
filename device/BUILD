# Streams, memory pools, and who shares them.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_device"])

farhand_library(
    name = "memory_pool",
    srcs = ["memory_pool.cc"],
    hdrs = ["memory_pool.h"],
    deps = [
        "//base:errors",
        "//tensor",
    ],
)

farhand_library(
    name = "timed_launch",
    hdrs = ["timed_launch.h"],
    deps = [
        ":device",
        "//base:time_span",
    ],
)

farhand_library(
    name = "device",
    srcs = [
        "device_resources.cc",
        "device_resources_manager.cc",
        "stream.cc",
    ],
    hdrs = [
        "copier.h",
        "device_backend.h",
        "device_resources.h",
        "device_resources_manager.h",
        "gpu_driver.h",
        "launch.h",
        "stream.h",
    ],
    deps = [
        ":memory_pool",
        "//base:errors",
        "//base:sync",
        "//base:threads",
        "//tensor",
    ],
)
