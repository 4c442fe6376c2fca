# The code that links against PyTorch: the backend, which gives a client's PyTorch
# the device "farhand", and the engine, which runs the ops on a worker. It depends
# on nothing else of Farhand's, so that it can be compiled where it is installed.

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("//third_party:cc.bzl", "UNLESS_SANITIZED")
load(":folder.bzl", "TORCH_VERSIONS")

package(default_visibility = ["//:above_pytorch"])

PARTS = [
    "backend",
    "engine",
]

# The two headers that the rest of Farhand includes.
cc_library(
    name = "client_api",
    hdrs = ["wire/client_api.h"],
)

cc_library(
    name = "pipe",
    hdrs = ["wire/pipe.h"],
)

filegroup(
    name = "common_sources",
    srcs = glob([
        "*.py",
        "wire/*",
    ]),
)

[
    filegroup(
        name = part + "_sources",
        srcs = glob([part + "/*"]),
    )
    for part in PARTS
]

# As one file, since nearly all the time goes to PyTorch's headers.
[
    genrule(
        name = part + "_unity",
        outs = [part + "_unity.cc"],
        cmd = "printf '#include \"pytorch/%%s\"  // NOLINT\\n' %s >$@" % " ".join(glob([
            "wire/*.cc",
            part + "/*.cc",
        ])),
    )
    for part in PARTS
]

cc_library(
    name = "unity_inputs",
    textual_hdrs = glob([
        "*/*.cc",
        "*/*.h",
    ]),
)

[
    cc_binary(
        name = "%s-%s.so" % (part, version),
        srcs = [part + "_unity.cc"],
        copts = ["-fvisibility=hidden"],
        linkshared = True,
        target_compatible_with = UNLESS_SANITIZED,
        deps = [
            ":unity_inputs",
            "//third_party:old_libstdcxx",
            repository + "//:libtorch",
        ],
    )
    for part in PARTS
    for version, repository in TORCH_VERSIONS.items()
]
