load("//third_party:cc.bzl", "farhand_library")

filegroup(
    name = "scripts",
    srcs = glob([
        "*.py",
        "peers/*.py",
    ]),
    visibility = ["//tests:__subpackages__"],
)

farhand_library(
    name = "bench",
    srcs = [
        "bench.cc",
        "echo_floor.cc",
        "gpu_bench.cc",
        "gpu_bench.h",
        "report.cc",
        "samples.h",
        "table_bench.cc",
        "table_bench.h",
        "tcp_floor.cc",
    ],
    hdrs = [
        "bench.h",
        "floors.h",
    ],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//base:subprocess",
        "//client:farhand",
        "//client/daemon",
        "//device/cpu:host_allocator",
        "//remote_mgr",
        "//tools:program",
        "//tools:self_signed",
        "//tools:worker_pair",
        "//worker_cache/cluster",
        "//worker_cache/grpc",
        "@conda//:crypto",
        "@conda//:grpc",
        "@conda//:ssl",
    ],
)
