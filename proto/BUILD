# The wire protocol.

load("//third_party:cc.bzl", "farhand_library")
load("//third_party:proto.bzl", "cc_proto")

package(default_visibility = ["//:above_proto"])

cc_proto(
    name = "worker",
    src = "worker.proto",
)

farhand_library(
    name = "protocol",
    hdrs = ["protocol.h"],
    deps = [
        ":worker",
        "//base:errors",
        "@conda//:absl",
    ],
)

cc_proto(
    name = "health",
    src = "health.proto",
)

cc_proto(
    name = "reflection",
    src = "reflection.proto",
)
