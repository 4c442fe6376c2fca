import json
import os
import pty
import signal
import subprocess
import sys
import termios
import threading

import numpy as np
import pytest

import farhand as fh
from conftest import PATIENCE, assert_same, run_python, total


def test_new_arrays_go_to_the_latest_open_session():
    with fh.local(1) as outer:
        with fh.local(2) as inner:
            x = fh.ones(2)
            assert x.device == inner.devices[0] != outer.devices[0]
            assert fh.ones(1, device="/TASK:1/cpu:0").device == inner.devices[1]
            kept = x.to_device(outer.devices[0])
            with pytest.raises(ValueError, match="different sessions"):
                x + kept
        assert_same(kept + fh.ones(2), [2.0, 2.0])
        for use in (
            lambda: x + 1,
            x.wait,
            x.tolist,
            lambda: x.__setitem__(0, 1),
            lambda: fh.ones(1, device=x.device),
            inner.stats,
        ):
            with pytest.raises(fh.Error, match="closed"):
                use()
        inner.close()


def test_stats_count_payloads_and_dropped_arrays_are_freed():
    with fh.local(2) as session:
        x = fh.asarray(np.ones(1000, "f4")).to_device(session.devices[1])
        np.asarray(x[:10])
        near, far = session.stats()
        assert (near["bytes_from_clients"], near["bytes_to_peers"], near["handles"]) == (
            4000,
            4000,
            0,
        )
        assert (far["bytes_from_peers"], far["bytes_to_clients"], far["bytes_in_use"]) == (
            4000,
            40,
            4000,
        )
        del x
        assert total(session, "handles") == total(session, "bytes_in_use") == 0


def test_each_failure_has_its_type(start_worker, tmp_path):
    (tmp_path / "token").write_text("secret\n")
    worker = start_worker("--memory_limit=1MiB", f"--token_file={tmp_path}/token")
    with pytest.raises(fh.Unauthenticated):
        fh.connect([worker.address], token="wrong")
    with pytest.raises(ValueError, match="host:port"):
        fh.connect(["host:port"])
    with fh.connect(f" {worker.address}, ", token_file=tmp_path / "token") as session:
        x = fh.ones(2).wait()
        with pytest.raises(fh.NotFound, match="GPU"):
            session.device("/gpu:0")
        with pytest.raises(fh.OutOfMemory, match=r"8\.0 MiB.*1\.0 MiB"):
            fh.ones(2**20).wait()
        with worker.frozen(), pytest.raises(TimeoutError):
            (y := x + 1).wait(timeout=0.05)
        assert_same(y, [2.0, 2.0])
        worker.kill()
        with pytest.raises(fh.Unavailable, match=worker.address):
            np.asarray(x)
        assert set(session.stats()[0]) == {"address", "error"}
    with pytest.raises(fh.Unavailable, match=worker.address):
        fh.connect([worker.address], timeout=0.1)


def test_workers_come_and_go(start_worker):
    with fh.local(1) as session:
        [added] = session.add_worker(start_worker().address)
        x = fh.arange(3).to_device(added)
        session.remove_worker(session.devices[0])
        assert session.devices == [added]
        assert_same(x + fh.arange(3), [0, 2, 4])


def fill_the_window(x):
    while True:
        x = x + 1


def keep_writing(x):
    while True:
        x[0] = 1


WAITS = {
    "fetch": np.asarray,
    "large fetch": lambda x: np.asarray(fh.ones(10**6)),
    "wait": lambda x: (x + 1).wait(),
    "upload": lambda x: fh.asarray(np.ones(10**7)),
    "count": fh.nonzero,
    "window": fill_the_window,
    "window of writes": keep_writing,
    "stats": lambda x: fh._session.current().stats(),
    "connect": lambda x: fh.connect([x.device.address], timeout=None),
}


@pytest.mark.parametrize("wait", WAITS)
def test_ctrl_c_ends_each_wait_and_the_session_works_on(start_worker, wait):
    worker = start_worker("--lease=10m")
    with fh.connect([worker.address]) as session:
        x = fh.ones(3).wait()
        # The timer needs the GIL, so this also shows that the wait lets go of it.
        timer = threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT))
        with worker.frozen(), pytest.raises(KeyboardInterrupt):
            timer.start()
            WAITS[wait](x)
        assert_same(x + 1, [2.0] * 3)
        assert total(session, "handles") == 1


def test_a_late_error_can_name_its_line():
    with fh.local(1):
        fh.set_debug(True)
        try:
            inverse, line = fh.linalg.matrix_power(fh.zeros((2, 2)), -2), sys._getframe().f_lineno
        finally:
            fh.set_debug(False)
        with pytest.raises(np.linalg.LinAlgError, match=f"issued at .*session_test.py:{line}:"):
            (inverse + 1).wait()


def test_the_implied_session(start_worker):
    program = """
        import farhand as fh
        print(fh.ones(1).device.address)
        fh._session.current().close()
        print(int(fh.sum(fh.arange(4))))
    """
    address = start_worker().address
    remote = run_python(program, FARHAND_WORKERS=f"{address},")
    assert (remote.stdout.split(), remote.stderr) == ([address, "6"], "")
    embedded = run_python(program, PYTHONWARNINGS="always")
    assert embedded.stdout.split()[-1] == "6"
    assert embedded.stderr.count("inside this process") == 1


def test_progress_shows_on_a_terminal_and_nowhere_else():
    program = """if True:
        import farhand as fh, numpy as np
        fh._progress._DELAY_SECONDS = 0
        with fh.local(1):
            np.asarray(fh.asarray(np.zeros(500_000_000, "u1")))
    """
    assert "%" not in run_python(program).stderr
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    subprocess.run([sys.executable, "-c", program], stderr=terminal, check=True, timeout=PATIENCE)
    shown = os.read(screen, 1 << 16).decode(errors="replace")
    assert "upload:" in shown
    assert "fetch:" in shown


def test_the_benchmark_runs():
    command = [sys.executable, "tools/bench/python_bench.py", "--quick", "--json"]
    command.append("--cli=tools/farhand")
    rows = json.loads(subprocess.check_output(command, timeout=PATIENCE))
    assert len(rows) == 6
    assert all(row["python"] > 0 and row["cpp"] > 0 for row in rows)


@pytest.mark.parametrize(
    ("arguments", "last_row"),
    [
        (["kernel_bench.py", "--side=64"], "rfft2"),
        (["network_bench.py", "--quick"], "99th percentile"),
        (["scale_bench.py", "--quick"], "idle"),
        (["peers/run_farhand.py", "--quick"], '"fetch"'),
    ],
)
def test_the_other_benchmarks_run(arguments, last_row):
    command = [sys.executable, "tools/bench/" + arguments[0], *arguments[1:]]
    assert (
        last_row in subprocess.check_output(command, text=True, timeout=PATIENCE).splitlines()[-1]
    )


@pytest.mark.parametrize("part", [..., slice(1)])
def test_threads_lose_no_update_while_the_window_is_full(start_worker, part):
    worker = start_worker()
    with fh.connect([worker.address]):
        x = fh.zeros(2, dtype=fh.int64).wait()

        def count(view):
            for _ in range(6000):
                view += 1

        threads = [threading.Thread(target=count, args=(x[part],)) for _ in range(3)]
        with worker.frozen():
            for thread in threads:
                thread.start()
            threads[-1].join(0.5)
        for thread in threads:
            thread.join()
        assert int(x[0]) == 18_000


def test_a_transfer_needs_no_real_stderr(monkeypatch):
    with fh.local(1):
        monkeypatch.setattr(sys, "stderr", object())
        assert np.asarray(fh.asarray(np.ones(2**20))).all()


def test_grpc_still_takes_its_read_buffers_from_the_extension():
    """native/grpc_buffers.cc replaces a private function of gRPC, which an upgrade may rename."""
    with fh.local(1):
        before = fh._core.pooled_reads()
        np.asarray(fh.zeros(32 << 20, dtype=fh.uint8))
        assert fh._core.pooled_reads() - before >= 128  # A quarter of it, in buffers of 64 KiB.
