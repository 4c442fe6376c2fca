load("//third_party:python.bzl", "pytest")

exports_files([
    "conftest.py",
    "traces.py",
])

COMMON = ["conftest.py"]

pytest(
    name = "arrays_test",
    srcs = [
        "array_object_test.py",
        "dlpack_test.py",
        "ecosystem_test.py",
        "functions_test.py",
        "indexing_test.py",
        "inputs_test.py",
        "linalg_test.py",
        "nn_test.py",
        "writes_test.py",
    ],
    data = COMMON + [
        "small_arrays.py",
        "//examples/python:all_examples",
    ],
)

pytest(
    name = "numpy_test",
    srcs = [
        "numpy_assembly_test.py",
        "numpy_functions_test.py",
        "numpy_mathematics_test.py",
        "numpy_methods_test.py",
        "numpy_programs_test.py",
        "numpy_scalars_test.py",
        "numpy_transfers_test.py",
    ],
    data = COMMON + [
        "expressions.py",
        "small_arrays.py",
        "//:docs/numpy_gaps.md",
        "//tools:numpy_gaps.py",
    ],
)

pytest(
    name = "random_and_fft_test",
    srcs = [
        "fft_test.py",
        "plain_numpy_test.py",
        "random_test.py",
    ],
    data = COMMON + ["//examples/python:all_examples"],
)

pytest(
    name = "sorting_test",
    srcs = [
        "scratch_test.py",
        "sorting_test.py",
    ],
    data = COMMON + ["small_arrays.py"],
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
        "files_test.py",
        "guest_test.py",
        "names_test.py",
        "rows_test.py",
        "session_test.py",
        "shards_test.py",
    ],
    data = COMMON + [
        "//tools:farhand",
        "//tools/bench:scripts",
    ],
)

pytest(
    name = "profile_test",
    srcs = ["profile_test.py"],
    data = COMMON + [
        "traces.py",
        "//tools:farhand",
        "//tools/bench:scripts",
    ],
)

pytest(
    name = "collectives_test",
    srcs = ["collectives_test.py"],
    data = COMMON,
)

pytest(
    name = "stress_test",
    srcs = [
        "fairness_test.py",
        "ordering_test.py",
        "resources_test.py",
    ],
    data = COMMON,
)

pytest(
    name = "multiprocessing_test",
    srcs = ["multiprocessing_test.py"],
    data = COMMON,
)

pytest(
    name = "wheel_test",
    srcs = ["wheel_test.py"],
    data = COMMON + ["//python:wheel"],
)

EXAMPLES = [
    "//examples/custom_op:client",
    "//examples/custom_op:client.py",
    "//examples/custom_op:worker",
    "//examples/gpt2",
]

pytest(
    name = "examples_test",
    srcs = [
        "examples_test.py",
        "tokenizer_test.py",
    ],
    data = COMMON + EXAMPLES,
)

pytest(
    name = "examples_test_on_fake_gpu",
    srcs = ["examples_test.py"],
    data = COMMON + EXAMPLES + ["//tests/support/fake_gpu:libfake_gpu.so"],
    env = {"FARHAND_INTERNAL_GPU_BACKEND": "$(rootpath //tests/support/fake_gpu:libfake_gpu.so)"},
)
