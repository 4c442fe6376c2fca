load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

exports_files(["tsan_suppressions.txt"])

farhand_library(
    name = "main",
    srcs = ["main.cc"],
    deps = [
        "//third_party:tsan_linking",
        "@conda//:absl",
        "@conda//:gtest",
    ],
)

farhand_library(
    name = "support",
    srcs = [
        "matchers.cc",
        "programs.cc",
    ],
    hdrs = [
        "matchers.h",
        "programs.h",
    ],
    deps = [
        "//base:errors",
        "//base:subprocess",
        "@conda//:gtest",
    ],
)

farhand_library(
    name = "recorder",
    hdrs = ["recorder.h"],
    deps = [
        ":support",
        "//base:sync",
        "//worker_cache/calls",
    ],
)

farhand_library(
    name = "cluster",
    srcs = [
        "cluster.cc",
        "proxy.cc",
        "tensors.cc",
    ],
    hdrs = [
        "cluster.h",
        "proxy.h",
        "tensors.h",
    ],
    data = ["//tools:farhand-worker"],
    deps = [
        ":support",
        "//client:farhand",
        "//client/binding",
        "//client/daemon",
        "//tensor",
    ],
)

farhand_library(
    name = "traces",
    srcs = ["traces.cc"],
    hdrs = ["traces.h"],
    deps = [
        "@conda//:gtest",
        "@conda//:json",
    ],
)

farhand_library(
    name = "plain_call",
    hdrs = ["plain_call.h"],
    deps = [
        ":support",
        "//worker_cache/grpc",
    ],
)

cc_binary(
    name = "fake_engine",
    srcs = ["fake_engine.cc"],
    deps = ["//pytorch:pipe"],
)
