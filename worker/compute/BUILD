# Tasks that run ops and writes.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "compute",
    srcs = [
        "cpu_fallback.cc",
        "cpu_fallback.h",
        "number_input.cc",
        "number_input.h",
        "op_runner.cc",
        "op_task.cc",
        "write_task.cc",
    ],
    hdrs = [
        "op_runner.h",
        "op_task.h",
        "write_task.h",
    ],
    visibility = ["//worker/session:__pkg__"],
    deps = [
        "//base:errors",
        "//device",
        "//device:timed_launch",
        "//kernels:kernel",
        "//kernels/cpu",
        "//ops",
        "//ops:signature_codec",
        "//worker/context",
        "//worker/execution",
        "//worker/transfer",
    ],
)
