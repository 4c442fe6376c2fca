# Decides when each task of a session may start, and which memory it gets. It knows
# nothing about what a task does.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "execution",
    srcs = [
        "executor.cc",
        "memory_admission.cc",
        "overtaking.cc",
    ],
    hdrs = [
        "executor.h",
        "memory_admission.h",
        "overtaking.h",
        "task.h",
    ],
    visibility = [
        "//tests:__subpackages__",
        "//worker:__subpackages__",
    ],
    deps = [
        "//base:errors",
        "//device:memory_pool",
        "//proto:protocol",
        "//remote_mgr",
    ],
)
