"""The libraries that link against PyTorch: prebuilt, compiled at first use, and mixed."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import farhand as fh
from torch_helpers import DEVICE, WITH_TORCH

PACKAGE = Path(fh.__file__).parent
OTHER_PYTHON = Path("external/torch214/python").absolute()
COMPILER = Path("external/conda/x86_64-conda-linux-gnu-g++").absolute()


def run(python, *arguments, **environment):
    options = {"env": os.environ | environment, "capture_output": True, "text": True}
    return subprocess.run([python, *arguments], timeout=600, **options)


def assert_self_test_passes(python, **environment):
    result = run(python, "-m", "farhand.torch._selftest", **environment)
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.count("  ok  ") > 10
    return result.stderr


def test_the_prebuilt_libraries_need_no_newer_host_than_pips_pytorch():
    libraries = sorted(PACKAGE.glob("lib/pytorch/*.so"))
    names = [f"{part}-{version}" for part in ("backend", "engine") for version in ("2.13", "2.14")]
    assert [library.stem for library in libraries] == names
    newest = {b"GLIBC": (2, 28), b"GLIBCXX": (3, 4, 22), b"CXXABI": (1, 3, 11)}
    for library in libraries:
        needed = re.findall(rb"\0(GLIBC|GLIBCXX|CXXABI)_([\d.]+)(?=\0)", library.read_bytes())
        assert needed
        for name, version in needed:
            assert tuple(map(int, version.split(b"."))) <= newest[name], library


@pytest.mark.parametrize("python", [sys.executable, OTHER_PYTHON], ids=["2.13", "2.14"])
def test_the_prebuilt_libraries_work(python):
    assert "Compiling" not in assert_self_test_passes(python)


def test_ends_with_different_versions_are_refused(start_worker):
    with fh.connect(start_worker(f"--torch={OTHER_PYTHON}", "--insecure").address):
        x = torch.ones(1).to(DEVICE)
        with pytest.raises(fh.Error, match=r"aten::mul.* PyTorch 2\.13, but the worker has 2\.14"):
            (x * 2).item()
        assert x.item() == 1


def test_an_op_that_the_worker_lacks_is_named(start_worker):
    source = """if True:
        import torch
        library = torch.library.Library("aten", "FRAGMENT")
        library.define("from_the_future(Tensor x) -> Tensor")
        import farhand.torch
        x = torch.ones(1, device="farhand")
        try:
            torch.ops.aten.from_the_future(x)
        except NotImplementedError as error:
            print(error, x.item())"""
    address = start_worker(*WITH_TORCH).address
    said = run(sys.executable, "-c", source, FARHAND_WORKERS=address).stdout
    assert re.match(r"aten::from_the_future on .* PyTorch 2\.13.* has no such op.* 1\.0", said)


def test_a_gpu_that_the_workers_pytorch_cannot_use_is_named(start_worker, monkeypatch):
    monkeypatch.setenv("FARHAND_INTERNAL_GPU_BACKEND", "tests/support/fake_gpu/libfake_gpu.so")
    with fh.connect(start_worker(*WITH_TORCH).address) as session:
        with pytest.raises(fh.Error, match=r"GPU:0 .* cannot use cuda:0"):
            torch.ones(2, device=DEVICE).cpu()
        assert torch.ones(1, device=f"farhand:{len(session.devices) - 1}").item() == 1


def test_other_versions_are_compiled_once(tmp_path):
    site = tmp_path / "site packages"
    shutil.copytree(PACKAGE, site / "farhand", ignore=shutil.ignore_patterns("*-2.1?.so"))
    places = {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "a cache")}
    refused = run(sys.executable, "-c", "import farhand.torch", CXX="no-compiler", **places)
    assert re.search(r"ImportError: .* needs a C\+\+20 compiler", refused.stderr)
    said = assert_self_test_passes(sys.executable, CXX=str(COMPILER), **places)
    assert re.findall(r"Compiling Farhand's (\w+)", said) == ["backend", "engine"]
    assert "Compiling" not in assert_self_test_passes(sys.executable, CXX="false", **places)
