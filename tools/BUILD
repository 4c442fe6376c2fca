# The programs.

load("@cuda//:toolkit.bzl", "CUDA_BACKEND")
load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//visibility:public"])

BUNDLE_RPATH = ["-Wl,-rpath,$$ORIGIN/../lib"]

cc_binary(
    name = "farhand-worker",
    srcs = ["worker_main.cc"],
    data = CUDA_BACKEND,
    linkopts = BUNDLE_RPATH + ["-Wl,-rpath,$$ORIGIN/../kernels/cuda"],
    deps = [
        ":program",
        "//base:errors",
        "//base:threads",
        "//worker:server",
        "//worker_cache:cluster_spec",
    ],
)

cc_binary(
    name = "farhand",
    srcs = ["farhand_main.cc"],
    data = [":farhand-worker"],
    linkopts = BUNDLE_RPATH,
    deps = [
        ":program",
        "//base:errors",
        "//tools/bench",
        "//tools/selftest",
        "//tools/status",
        "//worker_cache:cluster_spec",
    ],
)

farhand_library(
    name = "embedded",
    srcs = ["embedded.cc"],
    hdrs = ["embedded.h"],
    deps = [
        "//client:session",
        "//worker",
    ],
)

farhand_library(
    name = "program",
    srcs = ["program.cc"],
    hdrs = ["program.h"],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//base:version",
        "//third_party:tsan_linking",
        "//worker_cache:grpc_settings",
    ],
)

filegroup(
    name = "public_headers",
    srcs = ["embedded.h"],
)

cc_binary(
    name = "libfarhand.so",
    linkopts = BUNDLE_RPATH + ["-Wl,-soname,libfarhand.so"],
    linkshared = True,
    deps = [
        ":embedded",
        "//client:farhand",
    ],
)

cc_binary(
    name = "op_table",
    srcs = ["op_table_main.cc"],
    visibility = ["//:above_tools"],
    deps = [
        "//kernels:kernel",
        "//ops",
    ],
)

farhand_library(
    name = "worker_pair",
    hdrs = ["worker_pair.h"],
    visibility = ["//:above_tools"],
    deps = [
        ":program",
        "//client:daemon",
        "//client:farhand",
    ],
)

farhand_library(
    name = "self_signed",
    srcs = ["self_signed.cc"],
    hdrs = ["self_signed.h"],
    visibility = ["//:above_tools"],
    deps = [
        "//client:session",
        "@conda//:crypto",
    ],
)
