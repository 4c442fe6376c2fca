load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "cluster_test",
    srcs = [
        "gpu_test.cc",
        "large_transfer.h",
        "memory_test.cc",
        "protocol_test.cc",
        "random_graph_test.cc",
        "transfer_test.cc",
    ],
    also_on_fake_gpu = True,
    deps = [
        "//proto:protocol",
        "//remote_mgr",
        "//tensor",
        "//tests/support:cluster",
        "//tests/support:recorder",
        "//worker:session",
        "//worker_cache",
        "@conda//:grpc",
    ],
)

farhand_test(
    name = "five_gib_test",
    srcs = [
        "five_gib_test.cc",
        "large_transfer.h",
    ],
    tags = ["manual"],
    deps = ["//tests/support:cluster"],
)
