# The commands of farhand-worker that a client runs, to start it over SSH.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "ssh",
    srcs = [
        "package.cc",
        "ssh_client.cc",
    ],
    hdrs = [
        "package.h",
        "ssh_client.h",
    ],
    linkopts = ["-ldl"],
    visibility = ["//tools:__pkg__"],
    deps = [
        "//base:errors",
        "//base:own_binary",
        "//base:subprocess",
        "//base:threads",
        "//tools:temporary_folder",
        "//worker/server",
        "//worker_cache/ssh",
        "@conda//:crypto",
    ],
)
