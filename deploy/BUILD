# Templates for clusters; see docs/deployment.md.

exports_files(
    [
        "Dockerfile",
        "farhand-worker.service",
        "farhand.sbatch",
        "kubernetes.yaml",
    ],
    visibility = ["//tests:__subpackages__"],
)
