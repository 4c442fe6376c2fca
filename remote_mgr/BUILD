# Handles, and the table that maps ids to them.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_remote_mgr"])

farhand_library(
    name = "remote_mgr",
    srcs = [
        "remote_mgr.cc",
        "tensor_handle.cc",
    ],
    hdrs = [
        "handle_id.h",
        "remote_mgr.h",
        "tensor_handle.h",
    ],
    deps = [
        "//base:errors",
        "//base:sync",
        "//proto:worker",
        "//tensor",
    ],
)
