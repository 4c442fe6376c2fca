"""Measures what a profile costs the smallest ops, as the ratio of alternating rounds."""

import argparse
import os
import statistics
import time
from collections.abc import Callable

import farhand as fh


def chain(x: fh.Array, count: int) -> None:
    total = x
    for _ in range(count):
        total = total + x
    total.wait()


def round_trips(x: fh.Array, count: int) -> None:
    for _ in range(count):
        float(x + x)


def seconds_each(work: Callable[[fh.Array, int], None], x: fh.Array, count: int) -> float:
    start = time.perf_counter()
    work(x, count)
    return (time.perf_counter() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    rounds, scale = (1, 1) if parser.parse_args().quick else (15, 100)

    print(f"{'':20}{'off':>11}{'on':>11}  on / off")
    with fh.local(1) as session:
        x = fh.ones((), dtype=fh.float32)
        for name, work, count in [
            ("chain of tiny adds", chain, 1000 * scale),
            ("one op, then fetch", round_trips, 20 * scale),
        ]:
            off, on = [], []
            for _ in range(rounds):
                off.append(seconds_each(work, x, count))
                with session.profile(os.devnull):
                    on.append(seconds_each(work, x, count))
            ratio = statistics.median(b / a for a, b in zip(off, on, strict=True))
            times = "".join(f"{statistics.median(each) * 1e6:8.2f} us" for each in (off, on))
            print(f"{name:20}{times}{ratio:10.2f}")


if __name__ == "__main__":
    main()
