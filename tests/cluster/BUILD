load("@conda//:prefix.bzl", "PREFIX")
load("//third_party:cc.bzl", "farhand_test")

farhand_test(
    name = "cluster_test",
    srcs = [
        "cancel_test.cc",
        "chaos.h",
        "chaos_test.cc",
        "gpu_test.cc",
        "large_transfer.h",
        "memory_test.cc",
        "protocol_test.cc",
        "random_graph_test.cc",
        "random_program.h",
        "relay_test.cc",
        "storage_test.cc",
        "stripe_test.cc",
        "transfer_test.cc",
    ],
    also_on_fake_gpu = True,
    deps = [
        "//base:version",
        "//proto:protocol",
        "//remote_mgr",
        "//tensor",
        "//tests/support:cluster",
        "//tests/support:plain_call",
        "//tests/support:recorder",
        "//worker_cache",
    ],
)

farhand_test(
    name = "five_gib_test",
    srcs = [
        "five_gib_test.cc",
        "large_transfer.h",
    ],
    tags = ["manual"],
    deps = ["//tests/support:cluster"],
)

farhand_test(
    name = "service_test",
    srcs = [
        "engine_test.cc",
        "failure_test.cc",
        "membership_test.cc",
        "operator_test.cc",
        "security_test.cc",
    ],
    data = [
        "//tests/support:fake_engine",
        "//tools:farhand",
        "@conda//:python",
    ],
    deps = [
        "//base:version",
        "//client/binding",
        "//proto:reflection",
        "//tests/support:cluster",
        "//tests/support:plain_call",
        "//tests/support:recorder",
        "//tools:embedded",
        "//tools:self_signed",
    ],
)

farhand_test(
    name = "partition_test",
    srcs = [
        "chaos.h",
        "partition_test.cc",
        "random_program.h",
    ],
    tags = [
        "local",
        "manual",
    ],
    deps = ["//tests/support:cluster"],
)

farhand_test(
    name = "collectives_test",
    srcs = ["collectives_test.cc"],
    also_on_fake_gpu = True,
    deps = ["//tests/support:cluster"],
)

# Apart from the rest, since it changes the environment.
farhand_test(
    name = "ssh_test",
    srcs = ["ssh_test.cc"],
    data = ["//tools:farhand"],
    deps = [
        "//base:sync",
        "//tests/support:cluster",
    ],
)

farhand_test(
    name = "profile_test",
    srcs = ["profile_test.cc"],
    also_on_fake_gpu = True,
    # For the source lines. The precompiled headers then do not fit.
    copts = [
        "-g1",
        "-Wno-error=invalid-pch",
    ],
    data = ["//tests/support:fake_engine"],
    local_defines = ["FARHAND_BUILD_PREFIX='\"%s\"'" % PREFIX],
    deps = [
        "//client/binding",
        "//tests/support:cluster",
        "//tests/support:traces",
    ],
)

farhand_test(
    name = "watch_test",
    srcs = ["watch_test.cc"],
    data = ["//tools:farhand"],
    deps = [
        "//tests/support:cluster",
        "//tools/status",
    ],
)
