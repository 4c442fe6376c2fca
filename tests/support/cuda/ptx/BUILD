# An interpreter for PTX, NVIDIA's portable form of GPU code. Start at grid.h.

load("@rules_cc//cc:defs.bzl", "cc_library")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

# Not a farhand_library, which would leave it unoptimized.
cc_library(
    name = "ptx",
    srcs = [
        "bit_operations.cc",
        "block.cc",
        "block.h",
        "comparisons.cc",
        "conversions.cc",
        "data_movement.cc",
        "families.h",
        "fatbin.cc",
        "float_arithmetic.cc",
        "floats.h",
        "grid.cc",
        "integer_arithmetic.cc",
        "lanewise.h",
        "memory.cc",
        "module.cc",
        "opcode.cc",
        "opcode.h",
        "program.cc",
        "random.h",
        "synchronization.cc",
        "syntax.cc",
        "type.cc",
    ],
    hdrs = [
        "fatbin.h",
        "grid.h",
        "instruction.h",
        "memory.h",
        "module.h",
        "narrow_floats.h",
        "program.h",
        "syntax.h",
        "type.h",
    ],
    # Kernels choose their rounding modes.
    copts = ["-frounding-math"],
    deps = [
        "//base:errors",
        "@conda//:absl",
        "@conda//:zstd",
    ],
)
