# What two layers need and Abseil lacks.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_base"])

farhand_library(
    name = "errors",
    srcs = [
        "allocation.cc",
        "errors.cc",
    ],
    hdrs = [
        "allocation.h",
        "errors.h",
        "status_macros.h",
    ],
    deps = ["@conda//:absl"],
)

farhand_library(
    name = "sync",
    srcs = [
        "cancel_scope.cc",
        "linger.cc",
        "mutex.cc",
        "thread_rules.cc",
    ],
    hdrs = [
        "cancel_scope.h",
        "deadline_scope.h",
        "future.h",
        "linger.h",
        "mutex.h",
        "op_origin.h",
        "sanitizers.h",
        "stopwatch.h",
        "thread_rules.h",
    ],
    deps = ["@conda//:absl"],
)

farhand_library(
    name = "threads",
    srcs = [
        "parallel_for.cc",
        "strand.cc",
        "thread_pool.cc",
    ],
    hdrs = [
        "parallel_for.h",
        "strand.h",
        "thread_pool.h",
    ],
    deps = [":sync"],
)

farhand_library(
    name = "subprocess",
    srcs = ["subprocess.cc"],
    hdrs = ["subprocess.h"],
    deps = [
        ":errors",
        ":sync",
    ],
)

farhand_library(
    name = "time_span",
    hdrs = ["time_span.h"],
)

farhand_library(
    name = "version",
    hdrs = ["version.h"],
)

filegroup(
    name = "public_headers",
    srcs = [
        "cancel_scope.h",
        "status_macros.h",
    ],
)

farhand_library(
    name = "host_limits",
    srcs = ["host_limits.cc"],
    hdrs = ["host_limits.h"],
    deps = ["@conda//:absl"],
)

farhand_library(
    name = "own_binary",
    srcs = ["own_binary.cc"],
    hdrs = ["own_binary.h"],
    linkopts = ["-ldl"],
)

farhand_library(
    name = "progress_bar",
    srcs = ["progress_bar.cc"],
    hdrs = ["progress_bar.h"],
    deps = [":errors"],
)
