load("@conda//:prefix.bzl", "PREFIX")
load("@cuda//:toolkit.bzl", "CUDA_BACKEND", "HOME")
load("//pytorch:folder.bzl", "pytorch_folder")
load("//third_party:cc.bzl", "UNLESS_SANITIZED")
load("//third_party:quick_build.bzl", "quick_build")

# Each layer may depend only on those after it. //:above_LAYER is the visibility
# that enforces this.
LAYERS = [
    "python",
    "tools",
    "embedded",
    "client",
    "worker",
    "worker_cache",
    "remote_mgr",
    "kernels",
    "ops",
    "device",
    "tensor",
    "proto",
    "base",
    "pytorch",
]

# Pairs in which the first must not depend on the second either.
UNRELATED = [
    ("client", "worker"),
    ("python", "tools"),
]

[
    package_group(
        name = "above_" + layer,
        packages = [
            "//",
            "//examples/...",
            "//tests/...",
        ] + [
            "//%s/..." % user
            for user in LAYERS[:index + 1]
            if (user, layer) not in UNRELATED
        ],
    )
    for index, layer in enumerate(LAYERS)
]

exports_files([
    ".clang-tidy",
    "docs/numpy_gaps.md",
    "docs/ops.md",
    "pyproject.toml",
])

# The demo runs for under a second, so a new user only waits for its build.
quick_build(
    name = "demo",
    program = "//examples/pca:demo",
)

filegroup(
    name = "programs",
    srcs = [
        "//tools:farhand",
        "//tools:farhand-worker",
    ],
    visibility = [":above_python"],
)

filegroup(
    name = "libraries",
    srcs = [
        "//tools:libfarhand.so",
        "//tools:libfarhand_worker.so",
    ] + CUDA_BACKEND,
)

# Where a worker in tools/ looks for it, as in the bundle.
pytorch_folder(
    name = "pytorch_folder",
    parts = ["engine"],
    path = "lib/pytorch",
    visibility = [":above_tools"],
)

filegroup(
    name = "headers",
    srcs = [
        "//base:public_headers",
        "//client:public_headers",
        "//ops:public_headers",
        "//tensor:public_headers",
        "//tools:public_headers",
        "//worker_cache:public_headers",
    ],
)

genrule(
    name = "bundle",
    srcs = [
        ":headers",
        ":libraries",
        ":programs",
        ":pytorch_folder_libraries",
        ":pytorch_folder_sources",
        "//tools/bundle:farhandConfig.cmake",
        "//tools/bundle:make_bundle.py",
        "//tools/bundle:relocation.py",
        "@pocketfft//:LICENSE",
    ],
    outs = ["farhand.tar.xz"],
    cmd = " ".join([
        "$(location @conda//:python) -B $(location //tools/bundle:make_bundle.py) --output $@",
        "--prefix '%s' --cuda_home '%s'" % (PREFIX, HOME),
        "--pocketfft_licence $(location @pocketfft//:LICENSE)",
        "--bin $(locations :programs) --lib $(locations :libraries)",
        "--pytorch $(locations :pytorch_folder_sources) $(locations :pytorch_folder_libraries)",
        "--include $(locations :headers) --cmake $(location //tools/bundle:farhandConfig.cmake)",
    ]),
    target_compatible_with = UNLESS_SANITIZED,
    tools = ["@conda//:python"],
    visibility = [":above_tools"],
)

# All that one visit to a GPU host needs; see docs/gpu.md.
genrule(
    name = "gpu_check",
    srcs = [
        "//python:wheel",
        "//tools/gpu_check:files",
        "//tools/gpu_check:make_archive.py",
    ],
    outs = ["farhand-gpu-check.tar"],
    cmd = " ".join([
        "$(location @conda//:python) -B $(location //tools/gpu_check:make_archive.py) --output $@",
        "--wheel $(location //python:wheel) $(locations //tools/gpu_check:files)",
    ]),
    tags = ["manual"],
    tools = ["@conda//:python"],
    visibility = [":above_python"],
)
