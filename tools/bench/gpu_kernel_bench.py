"""Times Farhand's CUDA kernels against PyTorch's on this host's first GPU. It needs torch.

Each figure is the median time of one op in a series that is queued at once, on random inputs.
"""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import ml_dtypes
import numpy as np
import torch
from torch.nn import functional

import farhand as fh

SERIES = 20
ROUNDS = 5

# The shapes of the inputs, then the work in Farhand and in PyTorch.
Row = tuple[list[tuple[int, ...]], Callable[..., Any], Callable[..., Any]]


def same(shapes: list[tuple[int, ...]], work: Callable[..., Any]) -> Row:
    return shapes, work, work


def rows() -> dict[str, Row]:
    matrix, wide, vector = (65536, 1024), (64, 1 << 20), (1 << 24,)
    heads = (16, 16, 1024, 64)
    return {
        "x + y": same([matrix, matrix], lambda x, y: x + y),
        "x + bias": same([matrix, (1024,)], lambda x, bias: x + bias),
        "exp": ([matrix], fh.exp, torch.exp),
        "gelu": ([matrix], fh.nn.gelu, functional.gelu),
        "sum": same([matrix], lambda x: x.sum()),
        "sum of each row": same([matrix], lambda x: x.sum(1)),
        "sum of each column": same([matrix], lambda x: x.sum(0)),
        "argmax of each row": same([matrix], lambda x: x.argmax(1)),
        "softmax": ([matrix], fh.nn.softmax, partial(torch.softmax, dim=-1)),
        "softmax, 64 long rows": ([wide], fh.nn.softmax, partial(torch.softmax, dim=-1)),
        "softmax of columns": (
            [matrix],
            partial(fh.nn.softmax, axis=0),
            partial(torch.softmax, dim=0),
        ),
        "layer_norm": (
            [matrix, (1024,), (1024,)],
            fh.nn.layer_norm,
            lambda x, weight, bias: functional.layer_norm(x, (1024,), weight, bias),
        ),
        "transposed copy": ([matrix], lambda x: x.T.copy(), lambda x: x.T.contiguous()),
        "x[x > 0]": same([matrix], lambda x: x[x > 0]),
        "top 5 of each row": (
            [(1024, 50257)],
            lambda x: fh.nn.top_k(x, 5).values,
            lambda x: x.topk(5).values,
        ),
        "cumsum": same([vector], lambda x: x.cumsum(0)),
        "cumsum of each row": same([matrix], lambda x: x.cumsum(1)),
        "sort": ([vector], fh.sort, lambda x: x.sort(stable=True).values),
        "sort of each row": ([(16384, 1024)], fh.sort, lambda x: x.sort(stable=True).values),
        "matmul": same([(4096, 4096)] * 2, lambda x, y: x @ y),
        "attention scores": same([heads, heads], lambda q, k: q @ k.mT),
    }


def seconds(work: Callable[[], Any], wait: Callable[[Any], object]) -> float:
    times = []
    for _ in range(ROUNDS + 1):
        start = time.perf_counter()
        for _ in range(SERIES):
            last = work()
        wait(last)
        times.append((time.perf_counter() - start) / SERIES)
    return statistics.median(times[1:])


def race(row: Row, dtype: str) -> tuple[float, float]:
    """Seconds for PyTorch and for Farhand, whose results must agree."""
    shapes, ours, theirs = row
    tensors = [torch.randn(shape, dtype=getattr(torch, dtype), device="cuda") for shape in shapes]
    kind = ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype
    arrays = [fh.asarray(x.view(torch.uint8).cpu().numpy().view(kind)) for x in tensors]
    result = torch.from_numpy(np.asarray(fh.astype(ours(*arrays), fh.float32))).cuda()
    expected = theirs(*(x.float() for x in tensors)).float()
    error = float((result - expected).norm() / expected.norm())
    if not error < 0.01:
        raise AssertionError(f"the results differ by {error:.1%}")
    return (
        seconds(partial(theirs, *tensors), lambda _: torch.cuda.synchronize()),
        seconds(partial(ours, *arrays), fh.Array.wait),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for the rows to run")
    only = parser.parse_args().only
    torch.manual_seed(0)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    print("For float32, then bfloat16: PyTorch, Farhand, and Farhand's share of PyTorch's speed")
    with fh.local(1):
        for name, row in rows().items():
            if re.search(only, name):
                pairs = [race(row, dtype) for dtype in ("float32", "bfloat16")]
                cells = [f"{a * 1e6:8.0f} µs{b * 1e6:8.0f} µs{a / b:6.2f}" for a, b in pairs]
                print(f"{name:24}{'  '.join(cells)}", flush=True)


if __name__ == "__main__":
    main()
