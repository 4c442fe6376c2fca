load("@conda//:prefix.bzl", "PREFIX")
load("@cuda//:toolkit.bzl", "HOME")
load("//third_party:cc.bzl", "UNLESS_SANITIZED", "farhand_test")

farhand_test(
    name = "programs_test",
    srcs = ["programs_test.cc"],
    also_on_fake_gpu = True,
    data = [
        "//:docs/ops.md",
        "//examples/pca:demo",
        "//tools:farhand",
        "//tools:farhand_main.cc",
        "//tools:op_table",
        "//tools:worker_main.cc",
    ],
    deps = [
        "//tests/support:cluster",
        "//tools:program",
    ],
)

farhand_test(
    name = "bundle_test",
    srcs = ["bundle_test.cc"],
    data = [
        "//:bundle",
        "@conda//:python",
    ],
    local_defines = [
        "FARHAND_BUILD_PREFIX='\"%s\"'" % PREFIX,
        "FARHAND_BUILT_WITH_CUDA=%s" % ("true" if HOME else "false"),
    ],
    target_compatible_with = UNLESS_SANITIZED,
    deps = [],
)

farhand_test(
    name = "deploy_test",
    srcs = [
        "certs_test.cc",
        "deploy_test.cc",
    ],
    data = glob(["mock_slurm/*"]) + [
        "//deploy:Dockerfile",
        "//deploy:farhand.sbatch",
        "//deploy:farhand-worker.service",
        "//deploy:kubernetes.yaml",
        "//tools:farhand",
    ],
    local_defines = ["FARHAND_BUILD_PREFIX='\"%s\"'" % PREFIX],
    deps = ["//tests/support:cluster"],
)
