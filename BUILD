# Each layer may depend only on those after it. //:above_LAYER is the visibility
# that enforces this.
LAYERS = [
    "tools",
    "client",
    "worker",
    "worker_cache",
    "remote_mgr",
    "kernels",
    "ops",
    "device",
    "tensor",
    "proto",
    "base",
]

[
    package_group(
        name = "above_" + layer,
        packages = [
            "//",
            "//examples/...",
            "//tests/...",
        ] + [
            "//%s/..." % user
            for user in LAYERS[:index + 1]
            # The embedded worker reaches the client as a WorkerInterface.
            if (user, layer) != ("client", "worker")
        ],
    )
    for index, layer in enumerate(LAYERS)
]

exports_files([".clang-tidy"])

alias(
    name = "demo",
    actual = "//examples/pca:demo",
)
