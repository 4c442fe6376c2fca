# What a client and the worker that it starts over SSH have in common.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "ssh",
    srcs = [
        "handshake.cc",
        "tunnel.cc",
        "tunnel_window.cc",
    ],
    hdrs = [
        "handshake.h",
        "tunnel.h",
        "tunnel_window.h",
    ],
    visibility = ["//:above_worker_cache"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//proto:protocol",
        "//tensor:files",
        "//worker_cache/cluster",
        "//worker_cache/grpc",
    ],
)
