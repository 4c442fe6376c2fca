load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "base_test",
    srcs = [
        "errors_test.cc",
        "future_test.cc",
        "parallel_for_test.cc",
        "strand_test.cc",
    ],
    deps = [
        "//base:errors",
        "//base:sync",
        "//base:threads",
    ],
)

farhand_test(
    name = "host_limits_test",
    srcs = ["host_limits_test.cc"],
    deps = ["//base:host_limits"],
)
