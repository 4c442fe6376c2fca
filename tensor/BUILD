# Dtypes, shapes, buffers, device names and files.

load("//third_party:cc.bzl", "farhand_library")

package(default_visibility = ["//:above_tensor"])

farhand_library(
    name = "tensor",
    srcs = [
        "dtype.cc",
        "host_tensor.cc",
        "strided_tensor.cc",
        "tensor_spec.cc",
        "view.cc",
    ],
    hdrs = [
        "buffer.h",
        "dtype.h",
        "dtype_kind.h",
        "filling.h",
        "host_tensor.h",
        "shape.h",
        "strided_tensor.h",
        "tensor_spec.h",
        "view.h",
    ],
    deps = [
        "//base:errors",
        "//base:sync",
    ],
)

farhand_library(
    name = "device_name",
    srcs = ["device_name.cc"],
    hdrs = ["device_name.h"],
    deps = ["//base:errors"],
)

farhand_library(
    name = "files",
    srcs = [
        "file.cc",
        "npy.cc",
        "npy_header.cc",
        "npy_header.h",
        "safetensors_header.cc",
        "safetensors_header.h",
        "shard_index.cc",
        "stored_rows.cc",
        "tensor_file.cc",
    ],
    hdrs = [
        "file.h",
        "npy.h",
        "shard_index.h",
        "stored_rows.h",
        "stored_tensor.h",
        "tensor_file.h",
    ],
    deps = [
        ":tensor",
        "//base:errors",
        "@conda//:json",
    ],
)

filegroup(
    name = "public_headers",
    srcs = [
        "dtype.h",
        "host_tensor.h",
        "npy.h",
        "shape.h",
    ],
)
