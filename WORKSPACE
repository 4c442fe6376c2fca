workspace(name = "farhand")

load("//third_party:conda.bzl", "conda_environment")
load("//third_party:cuda.bzl", "cuda_toolkit")
load("//third_party:offline.bzl", "define_builtin_repositories")

define_builtin_repositories()

conda_environment(name = "conda")

cuda_toolkit(name = "cuda")
