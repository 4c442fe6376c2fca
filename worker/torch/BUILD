# A session's PyTorch engine: the child process, and the entries that go to it.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "torch",
    srcs = [
        "engine_process.cc",
        "engine_queue.cc",
        "engine_tasks.cc",
        "requests.h",
        "torch_handler.cc",
    ],
    hdrs = [
        "engine_process.h",
        "engine_queue.h",
        "engine_tasks.h",
        "torch_handler.h",
    ],
    visibility = ["//worker/session:__pkg__"],
    deps = [
        "//base:errors",
        "//base:host_limits",
        "//base:time_span",
        "//pytorch:pipe",
        "//worker/context",
        "//worker/execution",
        "//worker/transfer",
        "//worker_cache/bulk",
    ],
)
