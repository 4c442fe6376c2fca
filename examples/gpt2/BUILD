filegroup(
    name = "gpt2",
    srcs = glob(["*.py"]),
    visibility = ["//tests:__subpackages__"],
)
