# The Python package.

load("@conda//:prefix.bzl", "PREFIX")
load("@cuda//:toolkit.bzl", "CUDA_BACKEND", "HOME")
load("//pytorch:folder.bzl", "pytorch_folder")
load("//third_party:python.bzl", "nanobind_extension", "program_link")

package(default_visibility = ["//:above_python"])

NATIVE = glob([
    "native/*.cc",
    "native/*.h",
])

NATIVE_DEPS = [
    "//base:errors",
    "//base:version",
    "//client:session",
    "//tensor",
    "//tensor:files",
    "//embedded",
    "//client/binding",
    "//client/profiler",
    "//worker_cache/cluster:discovery",
    "//worker_cache/cluster",
    "//worker_cache/grpc",
]

nanobind_extension(
    name = "farhand/_core.abi3.so",
    srcs = NATIVE,
    defines = ["Py_LIMITED_API=0x030C0000"],
    python_headers = "@conda//:python_headers",
    exports = "native/exports.lds",
    deps = NATIVE_DEPS,
)

nanobind_extension(
    name = "farhand/_core.cpython-311-x86_64-linux-gnu.so",
    srcs = NATIVE,
    python_headers = "@cpython311//:python_headers",
    tags = ["manual"],
    exports = "native/exports.lds",
    deps = NATIVE_DEPS,
)

program_link(
    name = "farhand/bin/farhand-worker",
    program = "//tools:farhand-worker",
)

pytorch_folder(
    name = "pytorch",
    path = "farhand/lib/pytorch",
)

filegroup(
    name = "sources",
    srcs = glob([
        "farhand/**/*.py",
        "farhand/*.pyi",
    ]) + [
        "_farhand_programs.py",
        "farhand/py.typed",
    ],
)

# Importable from this folder in a target's runfiles.
filegroup(
    name = "package",
    srcs = [
        ":farhand/_core.abi3.so",
        ":farhand/bin/farhand-worker",
        ":pytorch_sources",
        ":sources",
    ],
)

filegroup(
    name = "extensions",
    srcs = [
        ":farhand/_core.abi3.so",
        ":farhand/_core.cpython-311-x86_64-linux-gnu.so",
    ],
    tags = ["manual"],
)

genrule(
    name = "wheel",
    srcs = [
        ":extensions",
        ":pytorch_libraries",
        ":pytorch_sources",
        ":sources",
        "//:programs",
        "//:pyproject.toml",
        "//tools/bundle:make_wheel.py",
        "//tools/bundle:relocation.py",
        "@pocketfft//:LICENSE",
    ] + CUDA_BACKEND,
    # A test checks the version against base/version.h.
    outs = ["farhand-0.1.0-cp311-abi3-manylinux_2_28_x86_64.whl"],
    cmd = " ".join([
        "$(location @conda//:python) -B $(location //tools/bundle:make_wheel.py) --output $@",
        "--prefix '%s' --cuda_home '%s'" % (PREFIX, HOME),
        "--pocketfft_licence $(location @pocketfft//:LICENSE)",
        "--pyproject $(location //:pyproject.toml) --sources $(locations :sources)",
        "--extensions $(locations :extensions) --bin $(locations //:programs)",
        "--pytorch $(locations :pytorch_sources) $(locations :pytorch_libraries)",
        "--lib $$(printf '%s\\n' $(SRCS) | grep libfarhand_cuda || true)",
    ]),
    tags = ["manual"],
    tools = ["@conda//:python"],
)
