# What outlives a session: the published names, and the data folder.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "store",
    srcs = [
        "data_folder.cc",
        "name_table.cc",
    ],
    hdrs = [
        "data_folder.h",
        "name_table.h",
    ],
    visibility = ["//worker:__subpackages__"],
    deps = [
        "//base:errors",
        "//base:threads",
        "//tensor",
        "//tensor:files",
    ],
)
