# The programs.

load("@cuda//:toolkit.bzl", "CUDA_BACKEND")
load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//visibility:public"])

# A test checks that --help has every flag that these define.
exports_files(
    [
        "farhand_main.cc",
        "worker_main.cc",
    ],
    visibility = ["//tests/tools:__pkg__"],
)

exports_files(["numpy_gaps.py"])

BUNDLE_RPATH = ["-Wl,-rpath,$$ORIGIN/../lib"]

cc_binary(
    name = "farhand-worker",
    linkopts = BUNDLE_RPATH,
    deps = [
        ":worker_entry_point",
        ":worker_main",
    ],
)

farhand_library(
    name = "worker_entry_point",
    srcs = ["farhand_worker.cc"],
    visibility = ["//visibility:private"],
    deps = [":worker_main_without_cuda"],
)

cc_binary(
    name = "libfarhand_worker.so",
    linkopts = BUNDLE_RPATH + ["-Wl,-soname,libfarhand_worker.so"],
    linkshared = True,
    deps = [":worker_main"],
)

farhand_library(
    name = "worker_main",
    hdrs = ["worker_main.h"],
    data = CUDA_BACKEND + ["//:pytorch_folder_sources"],
    # Finds the CUDA backend from a program that is one or two folders deep.
    linkopts = ["-Wl,-rpath,$$ORIGIN/../kernels/cuda:$$ORIGIN/../../kernels/cuda"],
    deps = [":worker_main_without_cuda"],
)

# The CUDA backend takes as long to compile as all the rest. The demo does without.
cc_binary(
    name = "farhand-worker-without-cuda",
    visibility = ["//examples/pca:__pkg__"],
    deps = [":worker_entry_point"],
)

farhand_library(
    name = "worker_main_without_cuda",
    srcs = ["worker_main.cc"],
    hdrs = ["worker_main.h"],
    visibility = ["//visibility:private"],
    deps = [
        ":program",
        "//base:errors",
        "//base:threads",
        "//ops",
        "//proto:protocol",
        "//tools/ssh",
        "//worker/server",
        "//worker_cache/cluster",
        "//worker_cache/ssh",
    ],
)

cc_binary(
    name = "farhand",
    srcs = [
        "farhand_help.cc",
        "farhand_help.h",
        "farhand_main.cc",
    ],
    data = [":farhand-worker"],
    linkopts = BUNDLE_RPATH,
    deps = [
        ":program",
        "//base:errors",
        "//client/binding",
        "//tools/bench",
        "//tools/certs",
        "//tools/names",
        "//tools/selftest",
        "//tools/status",
        "//worker_cache/cluster",
        "//worker_cache/cluster:discovery",
    ],
)

farhand_library(
    name = "embedded",
    srcs = ["embedded.cc"],
    hdrs = ["embedded.h"],
    deps = [
        "//client:session",
        "//embedded",
    ],
)

farhand_library(
    name = "program",
    srcs = [
        "help.cc",
        "program.cc",
    ],
    hdrs = [
        "help.h",
        "program.h",
    ],
    visibility = ["//:above_tools"],
    deps = [
        "//base:errors",
        "//base:version",
        "//third_party:tsan_linking",
        "//worker_cache/grpc",
    ],
)

filegroup(
    name = "public_headers",
    srcs = [
        "embedded.h",
        "worker_main.h",
    ],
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
        "//client:farhand",
        "//client/daemon",
    ],
)

farhand_library(
    name = "self_signed",
    srcs = ["self_signed.cc"],
    hdrs = ["self_signed.h"],
    visibility = ["//:above_tools"],
    deps = [
        ":temporary_folder",
        "//base:errors",
        "//client:session",
        "//worker_cache/cluster",
    ],
)

farhand_library(
    name = "temporary_folder",
    srcs = ["temporary_folder.cc"],
    hdrs = ["temporary_folder.h"],
    visibility = ["//:above_tools"],
    deps = ["@conda//:absl"],
)
