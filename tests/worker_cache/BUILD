load("@conda//:prefix.bzl", "PREFIX")
load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "worker_cache_test",
    srcs = [
        "chunks_test.cc",
        "cluster_spec_test.cc",
        "discovery_test.cc",
        "grpc_worker_cache_test.cc",
        "link_gauge_test.cc",
        "pacer_test.cc",
        "ssh_address_test.cc",
        "tunnel_window_test.cc",
    ],
    deps = [
        "//base:host_limits",
        "//proto:protocol",
        "//tests/support:recorder",
        "//worker/server",
        "//worker_cache",
        "//worker_cache/bulk",
        "//worker_cache/cluster",
        "//worker_cache/cluster:discovery",
        "//worker_cache/ssh",
    ],
)

# Apart from the rest, since it replaces functions of the C library.
farhand_test(
    name = "host_network_test",
    srcs = [
        "fake_libc.cc",
        "fake_libc.h",
        "host_network_test.cc",
    ],
    local_defines = ["FARHAND_BUILD_PREFIX='\"%s\"'" % PREFIX],
    deps = [
        "//base:sync",
        "//tests/support:cluster",
        "//worker/server",
        "//worker_cache",
    ],
)
