load("@rules_cc//cc:defs.bzl", "cc_binary")
load("//third_party:cc.bzl", "farhand_library", "farhand_test")

farhand_library(
    name = "targets",
    testonly = True,
    srcs = [
        "batches.cc",
        "parsers.cc",
    ],
    hdrs = ["targets.h"],
    deps = [
        "//ops",
        "//proto:protocol",
        "//tensor:device_name",
        "//tensor:files",
        "//worker",
        "//worker_cache/cluster",
        "//worker_cache/cluster:discovery",
    ],
)

farhand_test(
    name = "targets_test",
    srcs = ["targets_test.cc"],
    deps = [":targets"],
)

# Build these with --config=fuzz.
[
    cc_binary(
        name = name.lower(),
        testonly = True,
        srcs = ["fuzzer_main.cc"],
        linkopts = ["-fsanitize=fuzzer"],
        local_defines = ["FARHAND_FUZZ_TARGET=Fuzz" + name],
        tags = ["manual"],
        deps = [":targets"],
    )
    for name in [
        "Batches",
        "Index",
        "Names",
        "Npy",
        "Safetensors",
    ]
]
