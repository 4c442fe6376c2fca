# One definition per op: its name, attributes, and dtype and shape rule.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_ops"])

farhand_library(
    name = "ops",
    srcs = [
        "array_ops.cc",
        "axis_ops.cc",
        "elementwise_ops.cc",
        "factorization_ops.cc",
        "families.h",
        "fourier_ops.cc",
        "index_ops.cc",
        "matrix_ops.cc",
        "nn_ops.cc",
        "op_def.cc",
        "promotion.cc",
        "random_ops.cc",
        "reduction_ops.cc",
        "registry.cc",
        "shape_rules.cc",
        "view_ops.cc",
    ],
    hdrs = [
        "attrs.h",
        "custom_op.h",
        "op_def.h",
        "placement.h",
        "promotion.h",
        "registry.h",
        "shape_rules.h",
    ],
    deps = [
        "//base:errors",
        "//base:version",
        "//tensor",
    ],
)

farhand_library(
    name = "signature_codec",
    srcs = ["signature_codec.cc"],
    hdrs = ["signature_codec.h"],
    deps = [
        ":ops",
        "//base:errors",
        "//proto:worker",
        "//tensor",
    ],
)

filegroup(
    name = "public_headers",
    srcs = [
        "attrs.h",
        "custom_op.h",
    ],
)
