# What every GPU needs above its driver.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "gpu",
    srcs = [
        "event_poller.cc",
        "event_poller.h",
        "gpu_backend.cc",
        "gpu_stream.cc",
        "gpu_stream.h",
        "pinned_slots.h",
        "staging_ring.cc",
        "staging_ring.h",
    ],
    hdrs = ["gpu_backend.h"],
    visibility = ["//:above_device"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//base:threads",
        "//device",
        "//device:timed_launch",
    ],
)
