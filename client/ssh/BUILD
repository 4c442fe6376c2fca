# Workers that a session starts for itself, over SSH.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "ssh",
    srcs = [
        "launch_script.cc",
        "launch_script.h",
        "ssh_worker.cc",
        "ssh_workers.cc",
        "worker_package.cc",
    ],
    hdrs = [
        "ssh_worker.h",
        "ssh_workers.h",
        "worker_package.h",
    ],
    visibility = [
        "//client/core:__pkg__",
        "//tools/status:__pkg__",
    ],
    deps = [
        "//base:errors",
        "//base:own_binary",
        "//base:progress_bar",
        "//base:threads",
        "//client/process",
        "//proto:protocol",
        "//tensor:files",
        "//worker_cache",
        "//worker_cache/ssh",
    ],
)
