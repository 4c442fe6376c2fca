import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import farhand as fh
from conftest import PATIENCE, run_python

[WHEEL] = Path("python").glob("*.whl")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site packages")
    install = ["install", "--quiet", "--no-deps", "--no-index", "--target", folder, WHEEL]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, timeout=PATIENCE)
    return folder


def test_it_has_this_release_and_no_path_of_the_build():
    assert WHEEL.name.split("-")[1] == fh.__version__
    with zipfile.ZipFile(WHEEL) as wheel:
        assert {"farhand/py.typed", "farhand/_core.pyi"} <= set(wheel.namelist())
        assert [
            name for name in wheel.namelist() if os.fsencode(sys.prefix) in wheel.read(name)
        ] == []


def test_it_needs_only_what_every_host_has(site):
    binaries = [
        *site.glob("farhand/*.so"),
        *site.glob("farhand/bin/*"),
        *site.glob("farhand/lib/*.so*"),
    ]
    listing = subprocess.check_output(["ldd", *binaries], text=True, env={"PATH": os.defpath})
    outside = set(re.findall(r"\t(\S+)\.so\S* => (?!" + re.escape(str(site)) + ")", listing))
    assert outside <= {"libc", "libm", "libdl", "librt", "libpthread", "libresolv", "libgcc_s"}
    versions = subprocess.check_output(
        ["ldd", "-v", *binaries], text=True, env={"PATH": os.defpath}
    )
    from_the_host = set(re.findall(r"\tlibgcc_s.so.1 \(GCC_(\d+)", versions))
    assert max(map(int, from_the_host)) < 10


def test_both_programs_run(site):
    environment = {"PYTHONPATH": str(site)}
    for command, shown in [
        (["farhand-worker", "--version"], fh.__version__),
        (["farhand", "bench", "--quick"], "TLS"),
    ]:
        assert shown in subprocess.check_output(
            [site / "bin" / command[0], *command[1:]], env=environment, text=True, timeout=PATIENCE
        )


def test_its_renamed_grpc_takes_read_buffers_from_the_extension(site):
    source = """
        import farhand as fh, numpy as np
        with fh.local(1):
            np.asarray(fh.zeros(32 << 20, dtype=fh.uint8))
        print(fh._core.pooled_reads())
        """
    assert int(run_python(source, PYTHONPATH=str(site)).stdout) >= 128


@pytest.mark.parametrize("order", ["other(); ours()", "ours(); other(); ours()"])
def test_it_shares_nothing_with_another_grpc_in_the_process(site, order):
    """The same release, loaded globally: every symbol would clash."""
    result = run_python(
        f"""
        import ctypes, sys
        def other():
            grpc = ctypes.CDLL(sys.prefix + "/lib/libgrpc++.so", ctypes.RTLD_GLOBAL)
            grpc.grpc_init()
            grpc.grpc_shutdown_blocking()
            assert not grpc.grpc_is_initialized()
        def ours():
            import farhand as fh
            assert fh.__file__.startswith(sys.argv[1])
            for session in (fh.local(1), fh.connect()):
                x = fh.eye(200, device=session.devices[0]) * 2
                print(fh.linalg.inv(x)[0, 0].item())
        {order}
        other()
        """,
        str(site),
        PYTHONPATH=str(site),
    )
    assert set(result.stdout.split()) == {"0.5"}
