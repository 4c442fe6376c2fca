# Both ends of the Read and Write calls, which carry a large tensor in chunks.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "bulk",
    srcs = [
        "bulk_read.cc",
        "bulk_write.cc",
        "chunks.cc",
        "link_gauge.cc",
        "pacer.cc",
        "stripes.cc",
    ],
    hdrs = [
        "bulk_read.h",
        "bulk_write.h",
        "chunks.h",
        "link_gauge.h",
        "pacer.h",
        "stripes.h",
    ],
    visibility = ["//:above_worker_cache"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//tensor",
        "//worker_cache/calls",
    ],
)
