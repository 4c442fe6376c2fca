"""The archive for a visit to a GPU host, on a host that has no GPU."""

import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ARCHIVE = Path("farhand-gpu-check.tar")


@pytest.fixture
def script(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path / "a folder", filter="data")
    return tmp_path / "a folder/farhand-gpu-check/run"


def test_it_is_small_enough_to_carry():
    assert ARCHIVE.stat().st_size <= 55_000_000


def test_it_goes_on_after_failures_and_reports_each_step(script, tmp_path):
    sanitizer = tmp_path / "compute-sanitizer"
    sanitizer.write_text('#!/bin/sh\necho "$@"\nexit 9\n')
    sanitizer.chmod(0o755)
    (tmp_path / "ml_dtypes.py").write_text("raise ImportError")
    host = {
        "PATH": f"{tmp_path}:/usr/bin:/bin",
        "PYTHON": sys.executable,
        "PYTHONPATH": str(tmp_path),
        "CUDA_VISIBLE_DEVICES": "",
        "TMPDIR": os.environ["TEST_TMPDIR"],
    }
    report = tmp_path / "the report"
    result = subprocess.run([script, "--quick", report], env=host, timeout=700)

    assert result.returncode == 1
    rows = [line.split()[:2] for line in (report / "summary.txt").read_text().splitlines()]
    assert rows == [
        ["selftest", "passed"],
        ["gpu", "FAILED"],
        ["bench", "passed"],
        ["pytorch", "passed"],
        ["sanitizer", "FAILED"],
    ]
    assert "every op and dtype" in (report / "selftest.txt").read_text()
    assert "worker to worker" in (report / "bench.txt").read_text()
    assert (report / "pytorch.txt").read_text().count("  ok  ") > 10
    assert "farhand selftest --quick" in (report / "sanitizer.txt").read_text()


@pytest.mark.parametrize(
    ("argument", "message"), [("--help", "[--quick] [FOLDER]"), (".", "exists")]
)
def test_it_explains_itself_and_overwrites_no_report(script, argument, message):
    result = subprocess.run([script, argument], capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    assert message in result.stderr
