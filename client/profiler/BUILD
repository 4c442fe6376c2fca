# Runs a profile: starts the workers' recordings, and gathers them into a trace.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "profiler",
    srcs = [
        "caller_lines.cc",
        "caller_lines.h",
        "profiled_worker.cc",
        "profiled_worker.h",
        "profiler.cc",
    ],
    hdrs = ["profiler.h"],
    linkopts = ["-ldl"],
    visibility = [
        "//client:__pkg__",
        "//python:__pkg__",
    ],
    deps = [
        "//base:errors",
        "//base:sync",
        "//client:types",
        "//client/core",
        "//client/process",
        "//client/stream",
        "//client/trace",
    ],
)
