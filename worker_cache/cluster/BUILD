# Which workers there are, where they are, and how to prove who is calling.

load("//third_party:cc.bzl", "farhand_library")

farhand_library(
    name = "cluster",
    srcs = [
        "address.cc",
        "certificates.cc",
        "cluster_spec.cc",
        "credentials.cc",
        "pem.h",
        "resolver.cc",
        "slurm_nodes.cc",
        "slurm_nodes.h",
        "ssh_address.cc",
    ],
    hdrs = [
        "address.h",
        "certificates.h",
        "cluster_spec.h",
        "credentials.h",
        "resolver.h",
        "ssh_address.h",
    ],
    visibility = ["//:above_worker_cache"],
    deps = [
        "//base:errors",
        "//base:sync",
        "//proto:protocol",
        "//tensor:device_name",
        "//worker_cache:job",
        "@conda//:crypto",
    ],
)

farhand_library(
    name = "discovery",
    srcs = ["discovery.cc"],
    hdrs = ["discovery.h"],
    visibility = ["//:above_worker_cache"],
    deps = [
        ":cluster",
        "//base:errors",
        "@conda//:json",
    ],
)
