# What outlives a session: the published names, and the data folder.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "store",
    srcs = [
        "checkpoint.cc",
        "data_folder.cc",
        "name_table.cc",
    ],
    hdrs = [
        "checkpoint.h",
        "data_folder.h",
        "name_table.h",
        "tensor_source.h",
    ],
    visibility = ["//worker:__subpackages__"],
    deps = [
        "//base:errors",
        "//base:threads",
        "//tensor",
        "//tensor:files",
    ],
)
