"""Times CPU kernels against NumPy, on one core and then on all. Both write into used memory."""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

import farhand as fh


def sort_into(x: Any, out: Any) -> Any:
    out[...] = x
    out.sort()
    return out


def copy_into(x: Any, out: Any) -> Any:
    out[...] = x
    return out


def measure(side: int) -> dict[str, tuple[float, float]]:
    """Seconds for NumPy and for Farhand, by kernel."""
    a, b = np.random.default_rng(1).standard_normal((2, side, side), np.float32)
    c, out = a[: side // 2, : side // 2].copy(), np.ones_like(a)
    flat, product = out.reshape(-1), np.ones_like(c)
    labels = np.random.default_rng(1).integers(0, 1000, side * side)
    with fh.local(1) as session:
        cpu = session.device("/cpu:0")
        x, y, z, bins = (fh.asarray(host, device=cpu) for host in (a, b, c, labels))
        kernels: dict[str, tuple[Callable[[], Any], Callable[[], fh.Array]]] = {
            "add": (lambda: np.add(a, b, out=out), lambda: x + y),
            "exp": (lambda: np.exp(a, out=out), lambda: fh.exp(x)),
            "tanh": (lambda: np.tanh(a, out=out), lambda: fh.tanh(x)),
            "sum, axis 0": (lambda: a.sum(0), lambda: fh.sum(x, axis=0)),
            "sum, axis 1": (lambda: a.sum(1), lambda: fh.sum(x, axis=1)),
            "max of 4 columns": (
                lambda: a.reshape(-1, 4).max(0),
                lambda: fh.max(fh.reshape(x, (-1, 4)), axis=0),
            ),
            "transpose copy": (
                lambda: copy_into(a.T, out),
                lambda: session.call("contiguous", x.T),
            ),
            "sort": (lambda: sort_into(a.reshape(-1), flat), lambda: fh.sort(fh.reshape(x, (-1,)))),
            "matmul": (lambda: np.matmul(c, c, out=product), lambda: z @ z),
            "einsum as matmul": (
                lambda: np.einsum("ij,jk->ik", a, b, out=out, optimize=True),
                lambda: fh.einsum("ij,jk->ik", x, y),
            ),
            "bincount": (lambda: np.bincount(labels), lambda: fh.bincount(bins)),
            "median": (lambda: np.median(a), lambda: fh.median(x)),
        }
        times = {name: race(*pair) for name, pair in kernels.items()}
        return times | measure_random_and_fft(a, x)


def measure_random_and_fft(a: Any, x: fh.Array) -> dict[str, tuple[float, float]]:
    theirs, ours = np.random.default_rng(1), fh.random.default_rng(1)
    doubles, spectrum = np.ones(a.shape), np.fft.rfft2(a)
    return {
        # The two generators give different numbers, so there is nothing to compare.
        "normal, float64": time_both(
            lambda: theirs.standard_normal(out=doubles),
            lambda: ours.standard_normal(x.shape, device=x.device),
        ),
        "rfft2": race(
            lambda: np.fft.rfft2(a, norm="ortho", out=spectrum),
            lambda: fh.fft.rfft2(x, norm="ortho"),
        ),
    }


def race(local: Callable[[], Any], remote: Callable[[], fh.Array]) -> tuple[float, float]:
    np.testing.assert_allclose(np.asarray(remote()), local(), rtol=1e-5, atol=1e-3)
    return time_both(local, remote)


def time_both(local: Callable[[], Any], remote: Callable[[], fh.Array]) -> tuple[float, float]:
    sides: list[Callable[[], object]] = [local, lambda: remote().wait()]
    times: tuple[list[float], list[float]] = [], []
    for _ in range(5):
        for work, taken in zip(sides, times, strict=True):
            for _ in range(3):
                start = time.perf_counter()
                work()
                taken.append(time.perf_counter() - start)
    return statistics.median(times[0]), statistics.median(times[1])


def measure_on(cores: list[int], side: int) -> Any:
    """In a new process, since BLAS counts the cores when it loads."""
    command = [sys.executable, __file__, f"--side={side}", "--json"]
    return json.loads(
        subprocess.check_output(command, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096, help="of the matrices; matmul's is half")
    parser.add_argument("--json", action="store_true", help="one pass, on the cores it has")
    args = parser.parse_args()
    if args.json:
        print(json.dumps(measure(args.side)))
        return
    cores = sorted(os.sched_getaffinity(0))
    one, every = measure_on(cores[:1], args.side), measure_on(cores, args.side)
    print(f"{'':16}NumPy {np.__version__:>6}    Farhand   of its speed   on {len(cores)} cores")
    for name, (theirs, ours) in one.items():
        both = f"{theirs * 1e3:9.2f} ms{ours * 1e3:8.2f} ms"
        gain = ours / every[name][1]
        print(f"{name:16}{both}{theirs / ours:15.2f}{gain:7.2f} times")


if __name__ == "__main__":
    main()
