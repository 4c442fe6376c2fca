filegroup(
    name = "torch",
    srcs = glob(["*.py"]),
    visibility = ["//tests:__subpackages__"],
)
