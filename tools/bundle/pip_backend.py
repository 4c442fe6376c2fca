"""Lets pip build the wheel, through Bazel (PEP 517)."""

import shutil
import subprocess
import tempfile
from pathlib import Path


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # It leaves no server and no files behind, but for the cache that makes the next build quick.
    with tempfile.TemporaryDirectory() as base:
        bazel = ["tools/bazel", "--batch", f"--output_base={base}"]
        subprocess.check_call([*bazel, "build", "--symlink_prefix=/", "//python:wheel"])
        [wheel] = Path(base).glob("execroot/farhand/bazel-out/*/bin/python/*.whl")
        shutil.copyfile(wheel, Path(wheel_directory, wheel.name))
    return wheel.name


class UnsupportedOperation(Exception):
    """PEP 517's way to decline."""


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Farhand's source distribution is its Git repository")
