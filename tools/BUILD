# The programs.

load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//visibility:public"])

cc_binary(
    name = "farhand-worker",
    srcs = ["worker_main.cc"],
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
    deps = [
        ":program",
        "//base:errors",
        "//tools/bench",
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
        "//worker_cache:grpc_settings",
    ],
)
