# These run in PyTorch's environment, on the installed wheel.

load("//third_party:python.bzl", "pytest")

COMMON = [
    "torch_helpers.py",
    "//tests/python:conftest.py",
]

pytest(
    name = "tensors_test",
    srcs = [
        "errors_test.py",
        "tensors_test.py",
        "torch_examples_test.py",
        "training_test.py",
    ],
    data = COMMON + ["//examples/torch"],
    with_torch = True,
)

pytest(
    name = "collectives_test",
    srcs = ["torch_collectives_test.py"],
    data = COMMON + ["//tools/bench:scripts"],
    with_torch = True,
)

pytest(
    name = "profile_test",
    srcs = ["torch_profile_test.py"],
    data = COMMON + ["//tests/python:traces.py"],
    with_torch = True,
)

pytest(
    name = "engines_test",
    srcs = ["engines_test.py"],
    data = COMMON,
    with_torch = True,
)

pytest(
    name = "install_test",
    timeout = "long",
    srcs = ["install_test.py"],
    data = COMMON + [
        "//tests/support/fake_gpu:libfake_gpu.so",
        "@conda//:x86_64-conda-linux-gnu-g++",
        "@torch214//:python",
    ],
    with_torch = True,
)

pytest(
    name = "gpu_check_test",
    timeout = "long",
    srcs = ["gpu_check_test.py"],
    data = ["//:gpu_check"],
    with_torch = True,
)
