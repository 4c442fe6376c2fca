"""Session.profile(), and `farhand status --watch` on a terminal."""

import fcntl
import json
import os
import pty
import re
import signal
import struct
import subprocess
import sys
import termios
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import farhand as fh
from conftest import PATIENCE, eventually, run_python
from traces import assert_in_order, here, read_trace, sources


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trace.json"


def endless():
    return fh.sum(fh.broadcast_to(fh.ones(()), (1 << 50,)))


def test_the_trace_and_the_summary_have_ops_transfers_and_lines(session, path):
    near, far = session.devices
    with session.profile(path) as summary:
        x = fh.asarray(np.ones((512, 512), np.float32), device=near)
        y = fh.tanh((x @ x).to_device(far))
        _, fetch_line = np.mean(np.asarray(y)), here()
        _, wait_line = y.wait(), here()
        assert "no summary until" in str(summary)

    trace = read_trace(path)
    chain = [trace[name] for name in ("upload", "matmul", "receive", "tanh")]
    assert_in_order([event for [event] in chain])
    assert [event["process"][-1] for [event] in chain] == list("0011")
    for name in ("upload", "send", "receive", "fetch"):
        assert [event["args"]["bytes"] for event in trace[name]] == [1 << 20]
    assert sources(trace["wait for a fetch"]) == [fetch_line]
    assert sources(trace["wait for a result"]) == [wait_line]

    assert repr(summary) == str(summary)
    for row in (
        r"matmul +/job:worker/task:0 +CPU:0 +1 ",
        r"client -> /job:worker/task:0 +1 +1\.0 MiB",
        r"/job:worker/task:1 -> client +1 +1\.0 MiB",
        re.escape(fetch_line) + " +wait for a fetch +1 ",
    ):
        assert re.search("^" + row, str(summary), re.MULTILINE), summary


def test_its_end_waits_for_the_work(session, path):
    with session.profile(path):
        x = fh.ones((300, 300))
        for _ in range(20):
            x = x @ x
    assert len(read_trace(path)["matmul"]) == 20


def test_each_thread_has_its_own_waits(session, path):
    barrier = threading.Barrier(4)

    def work(_):
        barrier.wait(PATIENCE)
        return [float(fh.sum(fh.ones(1 << 16))) for _ in range(20)], here()

    with session.profile(path), ThreadPoolExecutor(4) as pool:
        [line] = {line for _, line in pool.map(work, range(4))}
    waits = read_trace(path)["wait for a fetch"]
    assert sources(waits) == [line] * 80
    assert len({wait["tid"] for wait in waits}) == 4


def test_a_full_window_is_a_wait_of_the_line_that_issues(session, path):
    def interrupt(*_):
        raise TimeoutError

    before = signal.signal(signal.SIGALRM, interrupt)
    try:
        with session.profile(path):
            chain = [endless()]
            for _ in range(16_000):
                chain[0] = -chain[0]
            signal.setitimer(signal.ITIMER_REAL, 1)
            with pytest.raises(TimeoutError):
                while line := here():
                    chain[0] = -chain[0]
            chain.clear()
    finally:
        signal.signal(signal.SIGALRM, before)
    file, _, number = line.rpartition(":")
    assert f"{file}:{int(number) + 1}" in sources(read_trace(path)["wait for earlier work"])


def test_an_exception_still_writes_the_trace_and_waits_for_no_endless_op(session, path):
    with pytest.raises(ZeroDivisionError), session.profile(path) as summary:
        fh.exp(fh.ones(3)).wait()
        kept = endless()
        raise ZeroDivisionError
    del kept
    assert len(read_trace(path)["exp"]) == 1
    assert "had not finished" in str(summary)


def test_ctrl_c_ends_the_last_wait_and_keeps_the_trace(path):
    program = """
        import signal, sys
        import farhand as fh
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        session = fh.local(1)
        try:
            with session.profile(sys.argv[1]) as summary:
                fh.exp(fh.ones(3)).wait()
                kept = fh.sum(fh.broadcast_to(fh.ones(()), (1 << 50,)))
                signal.setitimer(signal.ITIMER_REAL, 0.5)
        except KeyboardInterrupt:
            print(summary)
    """
    assert "had not finished" in run_python(program, path).stdout
    assert len(read_trace(path)["exp"]) == 1


def test_failed_and_unwanted_ops_are_told_apart(session, path):
    with session.profile(path) as summary:
        with pytest.raises(IndexError):
            np.asarray(fh.take(fh.ones(3), fh.asarray([7])))
        fh.exp(endless())
    trace = read_trace(path)
    assert [name for name, events in trace.items() if events[0]["args"].get("failed")]
    assert "exp" not in trace
    assert "skipped" in str(summary)


def test_mistakes_are_raised_before_the_block(session, path):
    for bad, error in [(path / "x", FileNotFoundError), (path.parent, IsADirectoryError)]:
        with pytest.raises(error), session.profile(bad):
            pytest.fail("the block ran")
    with pytest.raises(TypeError):
        session.profile(1)

    second = path.with_name("second.json")
    with session.profile(path):
        with pytest.raises(fh.Error, match="already being profiled"), session.profile(second):
            pytest.fail("the block ran")
        fh.ones(1).wait()
    assert not second.exists()
    assert len(read_trace(path)["fill"]) == 1


def test_a_full_disk_is_an_error_that_keeps_the_summary(session):
    with pytest.raises(OSError, match="No space"), session.profile("/dev/full") as summary:
        fh.ones(1).wait()
    assert "fill" in str(summary)


def test_users_text_stays_text(tmp_path):
    odd = 'a"\\\n\x1b[2J\u00e9\udcff'
    path = tmp_path / odd
    with fh.local(1, data_dir=tmp_path) as session, session.profile(path) as summary:
        session.save(odd + ".npy", fh.ones(4))
        exec(compile("float(x[0])", odd, "exec"), {"x": session.load(odd + ".npy")})
    trace = read_trace(path)
    cleaned = odd.replace("\udcff", "\ufffd")
    assert sources(trace["wait for a fetch"]) == [cleaned + ":1"]
    assert trace["save"][0]["args"]["path"].endswith(cleaned + ".npy")
    assert trace["load"][0]["args"]["bytes"] == 32
    assert str(summary).replace("\n", "").isprintable()


def test_a_closed_session_and_an_embedded_worker(path):
    with pytest.warns(UserWarning, match="inside this process"):
        session = fh.connect()
    with session:
        with session.profile(path):
            fh.ones(1).wait()
        assert len(read_trace(path)["fill"]) == 1
        with session.profile(path) as summary:
            fh.ones(1).wait()
            session.close()
    assert "missing: the session is closed" in str(summary)
    assert len(read_trace(path)["wait for a result"]) == 1


def test_a_full_buffer_says_what_it_dropped(session):
    x = fh.ones(())
    with session.profile(os.devnull) as summary:
        for _ in range(500_123):
            x = x + 1
    assert "/job:worker/task:0 dropped its last 123 events, after 500000" in str(summary)
    assert re.search(r"^add .* 500000 ", str(summary), re.MULTILINE)


def test_the_benchmark_runs():
    command = [sys.executable, "tools/bench/profile_bench.py", "--quick"]
    assert "one op, then fetch" in subprocess.check_output(command, text=True, timeout=PATIENCE)


def watch(address, *flags, **options):
    command = ["tools/farhand", "status", "--watch", "--interval=20ms", f"--workers={address}"]
    return subprocess.Popen([*command, *flags], env=os.environ | {"TERM": "xterm"}, **options)


def test_watch_redraws_a_terminal_within_its_size(start_worker):
    address = start_worker().address
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 10, 50, 0, 0))
    with fh.connect(address) as session, open(ours, "rb", buffering=0) as terminal:
        for i in range(30):
            session.publish(f"name{i}\x1b[2J", fh.ones(i + 1))
        with watch(address, stdout=theirs) as process:
            os.close(theirs)
            output = b""
            while output.count(b"\x1b[H") < 3:
                output += terminal.read(4096)
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    lines = re.sub(r"\x1b\[[KJ]", "", output.decode().split("\x1b[H")[2]).splitlines()
    assert len(lines) < 10
    assert all(len(line) < 50 and line.isprintable() for line in lines)
    assert any("ops/s" in line for line in lines)
    assert any(r"240 B on CPU:0  name29\x1b[2J" in line for line in lines)


def test_watch_gives_a_line_of_json_each_time_and_ends_with_its_reader(start_worker):
    address = start_worker().address
    with fh.connect(address), watch(address, "--json", stdout=subprocess.PIPE) as process:

        def shows_work():
            np.asarray(fh.asarray(np.ones(100)) + 1)
            rates = json.loads(process.stdout.readline())[0]["per_second"]
            return min(rates["ops"], rates["bytes_from_clients"], rates["bytes_to_clients"]) > 0

        try:
            assert eventually(shows_work)
        finally:
            process.stdout.close()
        assert process.wait(PATIENCE) in (0, -signal.SIGPIPE)
