# What the backends' kernels share.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_kernels"])

farhand_library(
    name = "functors",
    hdrs = [
        "element.h",
        "functors.h",
        "reducers.h",
    ],
    deps = ["//tensor"],
)

farhand_library(
    name = "kernel",
    srcs = [
        "loop_nest.cc",
        "plans.cc",
    ],
    hdrs = [
        "kernel.h",
        "loop_nest.h",
        "plans.h",
    ],
    deps = [
        "//base:errors",
        "//device",
        "//ops",
        "//tensor",
    ],
)
