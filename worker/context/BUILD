# The services that every kind of task uses: those of the worker, and those of
# one session.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "context",
    srcs = [
        "op_catalog.cc",
        "recording.cc",
        "replier.cc",
        "session_devices.cc",
        "session_handles.cc",
        "torch_options.cc",
    ],
    hdrs = [
        "counters.h",
        "op_catalog.h",
        "options.h",
        "recording.h",
        "replier.h",
        "session_context.h",
        "session_devices.h",
        "session_handles.h",
        "torch_options.h",
        "worker_context.h",
    ],
    visibility = ["//worker:__subpackages__"],
    deps = [
        "//base:errors",
        "//base:own_binary",
        "//base:threads",
        "//base:time_span",
        "//device",
        "//kernels:kernel",
        "//ops",
        "//proto:protocol",
        "//remote_mgr",
        "//worker/execution",
        "//worker/store",
        "//worker_cache",
        "//worker_cache/calls",
        "//worker_cache/cluster",
    ],
)
