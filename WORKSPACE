workspace(name = "farhand")

load("//third_party:conda.bzl", "conda_environment")
load("//third_party:offline.bzl", "define_builtin_repositories")

define_builtin_repositories()

conda_environment(name = "conda")
