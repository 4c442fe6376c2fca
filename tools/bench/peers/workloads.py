"""The work that every system does, and how it is timed and checked. It runs in each system's
own environment, and so needs only NumPy."""

import json
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

Result = TypeVar("Result")
Host = npt.NDArray[np.float32]

BULK_BYTES = 64 << 20
HOPS = 200
QUICK = "--quick" in sys.argv
# How long to repeat each row for.
SECONDS = 0.0 if QUICK else 1.0


class System:
    """Two workers, numbered 0 and 1. Only fetch() and wait() need wait."""

    moves_bulk = True

    def __init__(self) -> None:
        self.results: dict[str, float] = {}
        self.cleanup = ExitStack()

    def upload(self, host: Host, worker: int) -> Any:
        raise NotImplementedError

    def add(self, a: Any, b: Any, worker: int) -> Any:
        """`b` is on that worker, and `a` on either."""
        raise NotImplementedError

    def move(self, x: Any, worker: int) -> Any:
        raise NotImplementedError

    def fetch(self, x: Any) -> Any:
        raise NotImplementedError

    def wait(self, x: Any) -> Any:
        """Returns `x`."""
        raise NotImplementedError

    def chain(self, one: Any, length: int) -> Any:
        total = one
        for _ in range(length):
            total = self.add(total, one, 0)
        return total

    def start_worker(self, command: list[str]) -> subprocess.Popen[str]:
        """It must print a line once it serves. Records how long that took."""
        start = time.perf_counter()
        process = self.cleanup.enter_context(
            subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
        )
        self.cleanup.callback(process.kill)
        assert process.stdout is not None and process.stdout.readline(), "a worker did not start"
        self.results["start"] = time.perf_counter() - start
        return process

    def note_idle_memory(self, pid: int) -> None:
        found = re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
        assert found is not None
        self.results["memory"] = int(found[1]) << 10

    def timed(self, row: str, work: Callable[[], Result], parts: int = 1) -> Result:
        """Records the median time of one part, after a run to warm up."""
        result, times = work(), list[float]()
        end = time.perf_counter() + SECONDS
        while len(times) < 3 or time.perf_counter() < end:
            del result
            start = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - start)
        self.results[row] = statistics.median(times) / parts
        return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def bulk_data() -> Host:
    return np.arange(BULK_BYTES // 4, dtype=np.float32)


def measure_ops(system: System, length: int) -> None:
    ones = [system.wait(system.upload(np.ones(16, np.float32), worker)) for worker in (0, 1)]

    def hop() -> Any:
        total = ones[0]
        for i in range(1, HOPS + 1):
            total = system.add(total, ones[i % 2], i % 2)
        return system.fetch(total)

    chained = system.timed("chain", lambda: system.fetch(system.chain(ones[0], length)), length)
    assert np.array_equal(chained, [length + 1] * 16)
    added = system.timed("op", lambda: system.fetch(system.add(ones[0], ones[0], 0)))
    assert np.array_equal(added, [2] * 16)
    assert np.array_equal(system.timed("hop", hop, HOPS), [HOPS + 1] * 16)


def measure_bulk(system: System) -> None:
    data = bulk_data()
    uploaded = system.timed("upload", lambda: system.wait(system.upload(data, 0)))
    moved = system.timed("move", lambda: system.wait(system.move(uploaded, 1)))
    assert np.array_equal(system.timed("fetch", lambda: system.fetch(moved)), data)


def report(system: System, version: str, chain_length: int) -> None:
    """Prints the line that compare.py reads: seconds and bytes, by row."""
    with system.cleanup:
        measure_ops(system, 100 if QUICK else chain_length)
        if system.moves_bulk:
            measure_bulk(system)
        print(json.dumps({"version": version, **system.results}), flush=True)
