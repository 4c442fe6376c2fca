import os
import signal
import subprocess
import sys
import textwrap
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

import farhand as fh

os.environ.setdefault("FARHAND_INTERNAL_GPU_BACKEND", "")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=150,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
np.seterr(all="ignore")

PATIENCE = 60
WORKER = Path(fh.__file__).parent / "bin/farhand-worker"


@pytest.fixture(scope="module")
def session():
    with fh.local(2) as opened:
        yield opened


class Worker:
    def __init__(self, *flags, program=WORKER):
        command = [program, "--listen=127.0.0.1:0", *flags]
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().split()[-1]

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.kill()
        self.process.communicate()


@pytest.fixture
def start_worker():
    started = []

    def start(*flags, **options):
        started.append(Worker(*flags, **options))
        return started[-1]

    yield start
    for worker in started:
        if worker.process.returncode is None:
            worker.kill()


def run_python(source, *arguments, **environment):
    """Runs a program of its own, which must exit cleanly."""
    command = [sys.executable, "-c", textwrap.dedent(source), *arguments]
    result = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert result.returncode == 0, result.stderr
    return result


def assert_same(actual, expected, tolerance=0):
    assert isinstance(actual, fh.Array)
    expected = np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if tolerance and expected.dtype.kind in "fc":
        slack = tolerance * np.finfo(expected.dtype).eps
        np.testing.assert_allclose(np.asarray(actual), expected, rtol=slack, atol=slack)
    else:
        np.testing.assert_array_equal(np.asarray(actual), expected)


def assert_agrees(function, *inputs, tolerance=0):
    """function(namespace, *inputs) must give what it does in NumPy, or raise the same type."""
    remote = [fh.asarray(x) if isinstance(x, np.ndarray) else x for x in inputs]
    try:
        expected = function(np, *inputs)
    except (TypeError, ValueError, IndexError, OverflowError) as error:
        kind = next(
            base
            for base in type(error).__mro__
            if base.__module__ in ("builtins", "numpy.exceptions", "numpy.linalg")
        )
        with pytest.raises(kind):
            np.asarray(function(fh, *remote))
        return
    actual = function(fh, *remote)
    pairs = (
        zip(actual, expected, strict=True) if isinstance(expected, tuple) else [(actual, expected)]
    )
    for got, wanted in pairs:
        assert_same(got, wanted, tolerance)


def eventually(condition):
    """For state that changes with no event to wait on."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True


def total(session, count):
    return sum(worker[count] for worker in session.stats())
