load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "worker_cache_test",
    srcs = [
        "chunks_test.cc",
        "cluster_spec_test.cc",
        "discovery_test.cc",
        "grpc_worker_cache_test.cc",
    ],
    deps = [
        "//proto:protocol",
        "//tests/support:recorder",
        "//worker:server",
        "//worker_cache",
        "//worker_cache:bulk",
        "//worker_cache:cluster_spec",
        "//worker_cache:discovery",
    ],
)
