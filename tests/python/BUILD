load("//third_party:python.bzl", "pytest")

COMMON = ["conftest.py"]

pytest(
    name = "arrays_test",
    srcs = [
        "array_object_test.py",
        "ecosystem_test.py",
        "functions_test.py",
        "indexing_test.py",
        "linalg_test.py",
        "writes_test.py",
    ],
    data = COMMON + ["//examples/python:all_examples"],
)

pytest(
    name = "writes_test_on_fake_gpu",
    srcs = ["writes_test.py"],
    data = COMMON + ["//tests/support/fake_gpu:libfake_gpu.so"],
    env = {"FARHAND_INTERNAL_GPU_BACKEND": "$(rootpath //tests/support/fake_gpu:libfake_gpu.so)"},
)

pytest(
    name = "sessions_test",
    srcs = [
        "guest_test.py",
        "session_test.py",
    ],
    data = COMMON + [
        "//tools:farhand",
        "//tools/bench:python_bench.py",
    ],
)

pytest(
    name = "wheel_test",
    srcs = ["wheel_test.py"],
    data = COMMON + ["//python:wheel"],
)
