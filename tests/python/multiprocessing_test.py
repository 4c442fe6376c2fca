"""No use of multiprocessing hangs the parent: it gets a result or an error."""

import os
import pickle
import pickletools
import signal
import subprocess
import sys
import textwrap
from contextlib import suppress

import numpy as np
import pytest

import farhand as fh
from conftest import PATIENCE

METHODS = ["fork", "spawn", "forkserver"]
# A child that is spawned imports the program, so its functions cannot be defined under main.
PRELUDE = """
import multiprocessing, os, pickle, subprocess, sys, threading, warnings
from concurrent.futures import ProcessPoolExecutor
import numpy as np
import farhand as fh
warnings.simplefilter("ignore")

def report(call):
    try:
        print(call())
    except fh.Error as error:
        print("use spawn" if '"spawn"' in str(error) else type(error).__name__)

def total(x): return int(fh.sum(x))
def double(x): return x * 2
def same(x): return x
def make(count):
    with fh.local(1):
        return fh.arange(count)
def catch_two_errors():
    for _ in range(2):
        try:
            fh.ones(1)
        except fh.Error:
            pass
def catch_two_errors_then_fail():
    catch_two_errors()
    fh.ones(1)

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[1])
"""


@pytest.fixture
def run(tmp_path):
    """Runs a program that has PRELUDE, and returns the lines that it printed."""

    def run(method, body, **environment):
        program = tmp_path / "program.py"
        program.write_text(PRELUDE + textwrap.indent(textwrap.dedent(body), "    "))
        with subprocess.Popen(
            [sys.executable, program, method],
            env=os.environ | environment,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as process:
            try:
                output = process.communicate(timeout=PATIENCE)[0]
            finally:
                with suppress(ProcessLookupError):  # If it hung, so may its children.
                    os.killpg(process.pid, signal.SIGKILL)
        assert process.returncode == 0
        return output.splitlines()

    return run


@pytest.fixture
def refusing_worker(start_worker, tmp_path):
    """An environment in which connect() fails at once."""
    (tmp_path / "token").write_text("secret")
    worker = start_worker(f"--token_file={tmp_path}/token")
    return {"FARHAND_WORKERS": worker.address, "FARHAND_TOKEN": "wrong"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("pool", ["context.Pool(1)", "ProcessPoolExecutor(1, context)"])
def test_arrays_as_arguments_and_results(run, method, pool):
    body = f"""
        fh.local(1)
        x = fh.arange(3)
        with {pool} as pool:
            report(lambda: list(pool.map(total, [x, x[:2]])))
            report(lambda: [y.tolist() for y in pool.map(double, [x])])
            report(lambda: [(type(y) is fh.Array, y.tolist()) for y in pool.map(same, [x])])
    """
    computed = ["use spawn"] * 2 if method == "fork" else ["[3, 1]", "[[0, 2, 4]]"]
    assert run(method, body) == [*computed, "[(True, [0, 1, 2])]"]


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_child_that_cannot_connect_tries_once_and_says_why(run, method, refusing_worker):
    body = """
        fh.local(1)
        with context.Pool(1, exec, [COUNT_ATTEMPTS]) as pool:
            report(lambda: pool.map(total, [fh.ones(n) for n in range(20)]))
            print(pool.apply(eval, ["__import__('farhand').attempts"]))
    """
    count_attempts = """if True:
        import farhand as fh
        fh.attempts = 0
        def counted(fh=fh, connect=fh.connect):
            fh.attempts += 1
            return connect()
        fh._session.connect = counted
    """
    body = body.replace("COUNT_ATTEMPTS", repr(count_attempts))
    assert run(method, body, **refusing_worker) == ["Unauthenticated", "1"]


def test_a_parent_that_cannot_connect_gets_a_result_that_says_why(run, refusing_worker):
    body = """
        with context.Pool(1, fh.local, [1]) as pool:
            x = pool.apply(fh.asarray, [[1, 2]])
            for use in (x.tolist, lambda: x.shape, lambda: 1 + x, lambda: x == 1, lambda: x[0],
                        lambda: bool(x), lambda: np.asarray(x), lambda: fh.sum(x)):
                report(use)
            print("Unauthenticated" in repr(x), pool.apply(total, [x]))
            fh.local(1)
            print(pool.apply(double, [x]).tolist(), pickle.loads(pickle.dumps(x)).tolist())
    """
    expected = ["Unauthenticated"] * 8 + ["True 3", "[2, 4] [1, 2]"]
    assert run("spawn", body, **refusing_worker) == expected


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("initializer", ["fh.connect", "catch_two_errors_then_fail", "total, [x]"])
def test_an_initializers_error_fails_each_task(run, method, initializer, refusing_worker):
    body = f"""
        fh.local(1)
        x = fh.ones(2)
        pool = context.Pool(2, {initializer})
        report(lambda: pool.map(abs, range(9)))
        report(lambda: pool.apply(abs, [1]))
        pool.close()
        pool.join()
    """
    expected = "use spawn" if method == "fork" else "Unauthenticated"
    assert run(method, body, **refusing_worker) == [expected] * 2


def test_an_error_that_the_initializer_catches_fails_nothing(run):
    body = """
        fh.local(1)
        pool = context.Pool(1, catch_two_errors, maxtasksperchild=1)
        print(pool.map(abs, [-1, -2, -3], chunksize=1))
        pool.close()
        pool.join()
    """
    assert run("fork", body) == ["[1, 2, 3]"]


def test_a_queue_delivers_a_message_whose_array_cannot_be_fetched(run):
    body = """
        fh.local(1)
        x, queue = fh.arange(3), context.Queue()
        child = context.Process(target=queue.put, args=[("inherited", x)])
        child.start()
        label, y = queue.get()
        child.join()
        print(label)
        report(y.tolist)
        queue.put(make(2))
        report(queue.get().tolist)
    """
    assert run("fork", body) == ["inherited", "use spawn", "Error"]


def test_a_pool_reports_a_result_that_cannot_be_fetched(run):
    body = """
        with context.Pool(1) as pool:
            try:
                pool.apply(make, [2])
            except multiprocessing.pool.MaybeEncodingError as error:
                print("closed" in str(error))
    """
    assert run("fork", body) == ["True"]


def test_a_forked_child_passes_arrays_on_through_pipes_and_managers(run):
    body = """
        fh.local(1)
        near, far = context.Pipe()
        child = context.Process(target=lambda: far.send(far.recv()))
        child.start()
        near.send(fh.arange(3))
        print(near.recv().tolist())
        child.join()
        with context.Manager() as manager:
            print(manager.list([fh.arange(2)])[0].tolist())
    """
    assert run("fork", body) == ["[0, 1, 2]", "[0, 1]"]


def test_a_child_forked_while_another_thread_starts_workers_does_not_hold_it_up(run):
    # The thread pauses inside Popen, with its pipes open, until the fork begins. A hook that is
    # registered later runs earlier, so this one runs before Farhand's.
    body = """
        inside, forking = threading.Event(), threading.Event()
        os.register_at_fork(before=forking.set)
        fork_exec = subprocess._fork_exec
        def paused(*arguments):
            inside.set()
            forking.wait()
            return fork_exec(*arguments)
        subprocess._fork_exec = paused
        thread = threading.Thread(target=fh.local, args=[1])
        thread.start()
        inside.wait()
        release = context.Event()
        child = context.Process(target=release.wait)
        child.start()
        thread.join()
        release.set()
        child.join()
        print(fh.arange(2).tolist(), child.exitcode)
    """
    assert run("fork", body) == ["[0, 1] 0"]


@pytest.mark.parametrize("opening", ["fh.local(1)", "fh.connect()"])
def test_a_child_forked_while_other_threads_wait_exits_cleanly(run, opening):
    body = f"""
        session = {opening}
        x = fh.ones(3)
        endless = fh.sum(fh.broadcast_to(x[0], 2**50))
        def forever(call):
            try:
                while True:
                    call()
            except fh.Error:
                pass
        for call in (endless.wait, session.stats, lambda: x + 1):
            threading.Thread(target=forever, args=[call], daemon=True).start()
        for _ in range(5):
            if os.fork() == 0:
                report(x.tolist)
                sys.exit()  # Runs the exit handlers, which multiprocessing's children skip.
            assert os.wait()[1] == 0
    """
    assert run("fork", body) == ["use spawn"] * 5


def test_a_stored_pickle_is_still_a_call_of_asarray(session):
    data = pickle.dumps(fh.arange(3), protocol=2)
    names = [name for op, name, _ in pickletools.genops(data) if op.name == "GLOBAL"]
    assert [name for name in names if "farhand" in name] == ["farhand asarray"]
    np.testing.assert_array_equal(pickle.loads(data), [0, 1, 2])
