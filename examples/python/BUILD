filegroup(
    name = "all_examples",
    srcs = glob(["*.py"]),
    visibility = ["//tests:__subpackages__"],
)
