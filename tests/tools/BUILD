load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "programs_test",
    srcs = ["programs_test.cc"],
    data = [
        "//examples/pca:demo",
        "//tools:farhand",
    ],
    deps = [
        "//tests/support:cluster",
        "//tools:program",
    ],
)
