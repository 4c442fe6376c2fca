load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "kernels_test",
    srcs = [
        "edge_cases_test.cc",
        "gemm_plan_test.cc",
        "linalg_test.cc",
        "numpy_test.cc",
        "random_test.cc",
    ],
    also_on_fake_gpu = True,
    data = [
        "numpy_cases.py",
        "@conda//:python",
    ],
    deps = [
        "//kernels:kernel",
        "//kernels/random",
        "//ops",
        "//tensor",
        "//tests/support:cluster",
        "//tools:embedded",
    ],
)
