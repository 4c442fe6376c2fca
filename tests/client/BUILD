load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "client_test",
    srcs = [
        "batch_queue_test.cc",
        "session_test.cc",
        "update_test.cc",
    ],
    also_on_fake_gpu = True,
    deps = [
        "//client/stream",
        "//ops",
        "//tests/support:cluster",
        "//tools:embedded",
    ],
)

farhand_test(
    name = "trace_test",
    srcs = ["trace_test.cc"],
    deps = ["//client/trace"],
)
