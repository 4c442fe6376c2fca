workspace(name = "farhand")

load("//third_party:conda.bzl", "conda_environment", "conda_programs", "libtorch", "pocketfft", "python_headers")
load("//third_party:cuda.bzl", "cuda_toolkit")
load("//third_party:offline.bzl", "define_builtin_repositories")

define_builtin_repositories()

conda_environment(name = "conda")

conda_programs(
    name = "checkers",
    environment = "//tools:checkers.yml",
    programs = ["clang-tidy"],
)

# Only the tests need it.
conda_programs(
    name = "openssh",
    environment = "//third_party:openssh.yml",
)

cuda_toolkit(name = "cuda")

pocketfft(
    name = "pocketfft",
    environment = "//third_party:pocketfft.yml",
)

# The stable ABI covers 3.12 and later. Only the wheel needs this.
python_headers(
    name = "cpython311",
    environment = "//python:cpython311.yml",
)

# Only the PyTorch libraries and their tests need these.
libtorch(
    name = "torch213",
    environment = "//pytorch:torch213.yml",
)

libtorch(
    name = "torch214",
    environment = "//pytorch:torch214.yml",
)
