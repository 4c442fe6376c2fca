"""Subscripts, sorts and set functions need at most twice the memory that NumPy does."""

import tracemalloc

import numpy as np
import pytest

import farhand as fh

SIDE = 1 << 11
SIZE = SIDE * SIDE // 2
# What blocks of temporary elements may take. It is half of the smallest array.
ALLOWANCE = 1 << 20

INPUTS = {
    "u8": lambda random: random.integers(0, 256, SIZE, "u1"),
    "i32": lambda random: random.integers(0, SIZE, SIZE, "i4"),
    "f16": lambda random: random.random(SIZE).astype("f2"),
    "f32": lambda random: random.random(SIZE, "f4"),
    "f64": lambda random: random.random(SIZE),
    "grid": lambda random: random.integers(0, 256, (SIDE // 2, SIDE), "u1"),
    "dense": lambda random: random.random(SIZE) < 0.9,
    "sparse": lambda random: random.random(SIZE) < 0.001,
    "rows": lambda random: random.integers(0, SIDE // 2, SIZE),
    "columns": lambda random: random.integers(0, SIDE, SIZE, "i2"),
    "counts": lambda random: random.integers(0, 3, SIZE),
    "order": lambda random: random.permutation(SIZE),
    "few": lambda random: random.integers(0, 256, 50, "u1"),
}

STATEMENTS = """
    u8[dense]
    u8[sparse]
    f64[sparse]
    grid.T[dense.reshape(grid.T.shape)]
    grid[dense[: len(grid)]]
    u8[dense] = 0
    f32[sparse] = 0
    u8[sparse] = u8[sparse] // 2
    grid[:, ::2][dense.reshape(grid.shape)[:, ::2]] = 7
    np.flatnonzero(sparse)
    np.nonzero(dense.reshape(grid.shape))
    np.nonzero(sparse.reshape(8, 8, -1))
    np.argwhere(dense.reshape(grid.shape))
    np.nonzero(u8)
    u8[i32]
    grid[rows, columns]
    grid[rows[:999, None], columns[:2000]]
    grid[rows, columns] = u8
    grid[rows[:999]] = 1
    grid[:, columns[:999]] = grid[0, :999].copy()
    np.take(u8, order)
    np.take_along_axis(grid, columns.reshape(grid.shape), 1)
    np.put_along_axis(grid, rows.reshape(grid.shape), 3, 0)
    np.add.at(f64, i32, 1.0)
    np.bincount(rows)
    np.bincount(rows, f64)
    np.histogram(f32)
    np.repeat(u8, 2)
    np.repeat(u8, counts)
    np.repeat(grid, counts[: len(grid)], 0)
    np.where(dense, u8, 0)
    np.where(dense, i32, f32)
    np.sort(u8)
    np.sort(f16)
    np.sort(f64)
    np.sort(grid, 0)
    np.argsort(u8)
    np.argsort(f64)
    np.argsort(grid, 0)
    np.partition(f32, 9)
    np.argpartition(f32, 9)
    np.median(u8)
    np.percentile(f32, [5, 95])
    np.searchsorted(few, u8)
    np.searchsorted(f64, f64[:9], sorter=order)
    np.digitize(f64, [0.1, 0.5])
    np.unique(u8)
    np.unique(f32)
    np.unique(i32)
    np.unique(u8, return_counts=True)
    np.unique(u8, return_index=True)
    np.unique(u8, return_inverse=True)
    np.unique_all(f32)
    np.unique(grid[:64].T, axis=0)
    np.isin(u8, few)
    np.isin(few, u8)
    np.isin(f32, f32[:9])
    np.union1d(u8, few)
    np.intersect1d(i32, u8)
    np.setdiff1d(i32, few)
    np.setxor1d(u8, few)
"""


def peak_in_numpy(code, inputs):
    tracemalloc.start()
    try:
        exec(code, {"np": np}, dict(inputs))
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("statement", [line.strip() for line in STATEMENTS.strip().split("\n")])
def test_it_fits_in_twice_numpys_peak(statement):
    code = compile(statement if " = " in statement else f"result = {statement}", "", "exec")
    random = np.random.default_rng(0)
    inputs = {name: INPUTS[name](random) for name in code.co_names if name in INPUTS}
    limit = sum(x.nbytes for x in inputs.values()) + 2 * peak_in_numpy(code, inputs) + ALLOWANCE
    with fh.local(1, memory_limit=limit) as session:
        device = session.device("/cpu:0")
        arrays = {name: fh.asarray(x, device=device) for name, x in inputs.items()}
        exec(code, {"np": fh}, arrays)
        for value in arrays.values():
            for x in value if isinstance(value, tuple) else [] if value is None else [value]:
                x.wait()  # Raises OutOfMemory if a step did not fit.
