# The parts of //:gpu_check.

package(default_visibility = ["//:above_tools"])

exports_files(["make_archive.py"])

filegroup(
    name = "files",
    srcs = [
        "ml_dtypes_placeholder.py",
        "run",
    ],
)
