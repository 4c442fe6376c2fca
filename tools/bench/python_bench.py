"""Measures the Python client beside `farhand bench`, on the same two workers."""

import argparse
import json
import statistics
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

import numpy as np

import farhand as fh

Result = TypeVar("Result")
# Rows have the names that `farhand bench` gives them, and seconds for their values.
Seconds = dict[str, list[float]]

BULK_BYTES = 64 << 20


def measure_cpp(cli: str, session: fh.Session, quick: bool, seconds: Seconds) -> None:
    workers = ",".join(worker["address"] for worker in session.stats())
    command = [cli, "bench", "--json", f"--workers={workers}", f"--quick={quick}"]
    for row in json.loads(subprocess.check_output(command)):
        value = row["value"]
        by_unit = {"us": value / 1e6, "ops/s": 1 / value, "GB/s": BULK_BYTES / 1e9 / value}
        seconds[row["name"]].append(by_unit.get(row["unit"], value))


def measure_python(session: fh.Session, quick: bool, seconds: Seconds) -> None:
    near, far = session.device("/task:0/cpu:0"), session.device("/task:1/cpu:0")
    one = fh.ones(16, dtype=fh.float32, device=near)
    bulk = np.arange(BULK_BYTES // 4, dtype=np.int32)
    length, trips, hops, repeats = (1000, 20, 10, 1) if quick else (200_000, 2000, 200, 5)

    def timed(name: str, times: int, work: Callable[[], Result], parts: int = 1) -> Result:
        for _ in range(times):
            start = time.perf_counter()
            result = work()
            seconds[name].append((time.perf_counter() - start) / parts)
        return result

    def chain() -> float:
        total = one
        for _ in range(length):
            total = total + one
        return float(np.asarray(total)[0])

    def hop() -> float:
        total = one
        for i in range(hops):
            total = total.to_device(near if i % 2 else far) + one
        return float(np.asarray(total)[0])

    assert timed("chain of adds on 16 floats", 1, chain, length) == length + 1
    assert timed("one op, then fetch", trips, lambda: np.asarray(one + one))[0] == 2
    assert timed("hop between workers, with an add", 1, hop, hops) == hops + 1
    uploaded = timed("upload, 64 MiB", repeats, lambda: fh.asarray(bulk, device=near).wait())
    moved = timed("worker to worker, 64 MiB", repeats, lambda: uploaded.to_device(far).wait())
    assert np.array_equal(timed("fetch, 64 MiB", repeats, lambda: np.asarray(moved)), bulk)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", default="farhand", help="the farhand program")
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    parser.add_argument("--json", action="store_true", help="print JSON, in seconds")
    args = parser.parse_args()

    cpp: Seconds = defaultdict(list)
    python: Seconds = defaultdict(list)
    with fh.local(2) as session:
        for _ in range(1 if args.quick else 3):
            measure_cpp(args.cli, session, args.quick, cpp)
            for _ in range(1 if args.quick else 9):
                measure_python(session, args.quick, python)

    rows = [
        (name, statistics.median(cpp[name]), statistics.median(python[name])) for name in python
    ]
    if args.json:
        print(json.dumps([dict(zip(("name", "cpp", "python"), row, strict=True)) for row in rows]))
        return
    print(f"{'':34}{'C++':>14}{'Python':>14}   of C++'s rate")
    for name, theirs, ours in rows:
        print(f"{name:34}{theirs * 1e6:11.2f} us{ours * 1e6:11.2f} us{theirs / ours:8.2f}")


if __name__ == "__main__":
    main()
