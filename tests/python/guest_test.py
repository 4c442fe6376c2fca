"""What host programs do with threads, processes and the garbage collector."""

import ctypes
import socket
import subprocess
import sys

import pytest

import farhand as fh
from conftest import PATIENCE, run_python, total


def test_a_forked_child_gets_errors_and_leaves_the_parents_arrays_alone():
    result = run_python("""
        import os, sys, warnings, farhand as fh, numpy as np
        warnings.simplefilter("ignore", DeprecationWarning)
        session = fh.local(1)
        x = fh.arange(3).wait()
        view, fetched = x[1:], np.asarray(fh.ones(10**6))
        if os.fork() == 0:
            uses = [lambda: x + 1, view.tolist, session.stats, lambda: fh.ones(1), fh.local]
            for use in uses:
                try:
                    use()
                except fh.Error as error:
                    print("spawn" in str(error))
            del uses, x, view, fetched
            session.close()
            sys.exit()
        assert os.wait()[1] == 0
        print(view.tolist())
    """)
    assert result.stdout.splitlines() == ["True"] * 5 + ["[1, 2]"]


def test_a_child_forked_before_the_first_session_can_open_one():
    result = run_python("""
        import multiprocessing, farhand as fh
        def work(count):
            with fh.local(1):
                return int(fh.sum(fh.ones(count)))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(pool.map(work, [1, 2]))
    """)
    assert result.stdout == "[1, 2]\n"


def test_local_workers_outlive_their_thread_and_a_ctrl_c_to_the_group():
    result = run_python("""
        import os, signal, threading, time, farhand as fh
        os.setpgid(0, 0)
        thread = threading.Thread(target=fh.local)
        thread.start()
        thread.join()
        x = fh.ones(2)
        try:
            os.killpg(0, signal.SIGINT)
            time.sleep(60)
        except KeyboardInterrupt:
            time.sleep(0.1)
        print(x.tolist())
    """)
    assert result.stdout == "[1.0, 1.0]\n"


def test_local_workers_stop_when_their_owner_is_killed_though_its_child_lives():
    program = """if True:
        import os, sys, farhand as fh
        print(fh.local(1).devices[0].address, flush=True)
        if os.fork() != 0:
            print("forked", flush=True)
        sys.stdin.read()
    """
    with (
        subprocess.Popen(
            [sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as owner,
        fh.connect(owner.stdout.readline().decode()),
    ):
        owner.stdout.readline()
        endless = fh.sum(fh.broadcast_to(fh.ones(()).wait(), 2**50))
        owner.kill()
        with pytest.raises(fh.Unavailable):
            endless.wait(PATIENCE)


@pytest.mark.parametrize("opening", ["fh.local(1)", "fh.connect()"])
def test_exit_is_clean_with_daemon_threads_in_every_kind_of_call(opening):
    result = run_python(f"""
        import threading, time, farhand as fh
        {opening}
        x = fh.ones(3)
        endless = fh.sum(fh.broadcast_to(x[0], 2**50))
        def forever(call):
            while True:
                try:
                    call()
                except fh.Error:
                    pass
        class Zero:
            def __index__(self):
                return sum(0 for _ in range(1000))
        first, part = x[:1], x[1:]
        for call in [endless.wait, x.tolist, lambda: x + 1, lambda: x[[0, 1]], lambda: x + [1],
                     lambda: first[Zero()], lambda: part[Zero():], lambda: fh.ones(1)]:
            threading.Thread(target=forever, args=(call,), daemon=True).start()
        time.sleep(0.2)
    """)
    assert "Traceback" not in result.stderr


def test_exit_frees_the_session_and_waits_for_no_frozen_worker(start_worker):
    worker = start_worker("--lease=10m")
    program = """
        import os, signal, sys, farhand as fh
        fh.connect(sys.argv[1])
        x = fh.ones(1000).wait()
        for pid in sys.argv[2:]:
            os.kill(int(pid), signal.SIGSTOP)
    """
    run_python(program, worker.address)
    with fh.connect(worker.address) as session:
        assert total(session, "bytes_in_use") == 0
    run_python(program, worker.address, str(worker.process.pid))


def test_the_lease_outlasts_a_thread_that_keeps_the_gil(start_worker):
    with fh.connect(start_worker("--lease=1s").address):
        x = fh.ones(1).wait()
        ctypes.PyDLL(None).usleep(2_500_000)
        assert x.tolist() == [1]


def test_finalizers_and_signal_handlers_may_use_arrays_in_the_middle_of_a_call():
    result = run_python("""
        import gc, signal, farhand as fh
        session = fh.local(1)
        x, calls = fh.zeros(2, dtype=fh.int64), []
        class Cycle:
            def __init__(self):
                self.me, self.view = self, x[:1]
            def __del__(self):
                self.view += 1
        def handle(*_):
            gc.collect()
            calls.append(x.tolist())
            if len(calls) == 3:
                raise TimeoutError
            signal.setitimer(signal.ITIMER_REAL, 0.01)
        signal.signal(signal.SIGALRM, handle)
        gc.set_threshold(1)
        for _ in range(300):
            Cycle()
            x[[1]] += 1
        endless = fh.sum(fh.broadcast_to(fh.ones(()), 2**50))
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01)
            endless.wait()
        except TimeoutError:
            print(calls[-1])
    """)
    assert result.stdout == "[300, 300]\n"


def test_the_hosts_proxy_and_grpc_settings_neither_count_nor_change():
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        url = f"http://127.0.0.1:{proxy.getsockname()[1]}"
        result = run_python(
            """
            import ctypes, sys, farhand as fh
            with fh.local(1):
                print(fh.ones(1).tolist(), ctypes.CDLL(None).getenv(b"GRPC_EXPERIMENTS"))
            """,
            https_proxy=url,
            grpc_proxy=url,
            GRPC_ENABLE_FORK_SUPPORT="1",
        )
    assert result.stdout == "[1.0] 0\n"
