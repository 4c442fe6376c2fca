"""load(rows=...)."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

import farhand as fh
from conftest import assert_same, total


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="module")
def session(folder):
    with fh.local(2, data_dir=folder, memory_limit="32MiB") as opened:
        yield opened


def numbered(shape, dtype="f4", order="C"):
    values = np.arange(np.prod(shape)).reshape(shape)
    return (values * (1 + 2j) if "c" in dtype else values).astype(dtype, order=order)


def native(array):
    return array.astype(array.dtype.newbyteorder("="))


HUGE = [1 << 63, -(1 << 63), 1 << 80, -(1 << 80)]
BOUNDS = st.none() | st.integers(-12, 12) | st.sampled_from(HUGE)
STEPS = st.none() | st.integers(1, 10) | st.just(1 << 80)


@given(
    shape=st.lists(st.integers(0, 9), min_size=1, max_size=3),
    dtype=st.sampled_from(["u1", "<i2", ">i2", ">f8", ">c8", "<c16"]),
    order=st.sampled_from("CF"),
    rows=st.builds(slice, BOUNDS, BOUNDS, STEPS),
)
def test_rows_of_npy_are_numpys_slice(session, folder, shape, dtype, order, rows):
    np.save(folder / "x.npy", array := numbered(shape, dtype, order))
    assert_same(session.load("x.npy", rows=rows), native(array[rows]))


@pytest.mark.parametrize("shape", [(1501, 1001), (5, 300_001), (300_001, 5)])
def test_rows_that_take_many_reads_are_right(session, folder, shape):
    slices = [slice(1, -1), slice(1, None, 2), slice(2, 3), slice(None, None, 700)]
    for order, dtype in itertools.product("CF", ["<f8", ">c8"]):
        np.save(folder / "x.npy", array := numbered(shape, dtype, order))
        for rows in slices:
            assert_same(session.load("x.npy", rows=rows), native(array[rows]))


def test_each_tensor_of_a_file_gives_its_own_slice(session, folder):
    arrays = {"tall": numbered((9, 2)), "short": numbered((2,), "i8"), "none": numbered((0, 3))}
    save_file(arrays, folder / "x.safetensors")
    for rows in (slice(1, 5), slice(-3, None), slice(np.int64(4), np.uint8(4))):
        loaded = session.load("x.safetensors", rows=rows)
        assert loaded.keys() == arrays.keys()
        for key, array in arrays.items():
            assert_same(loaded[key], array[rows])


def test_a_0d_tensor_is_refused_unless_keys_leave_it_out(session, folder):
    save_file({"w": numbered((4,)), "steps": np.array(7)}, folder / "x.safetensors")
    np.save(folder / "x.npy", 7)
    with pytest.raises(ValueError, match=r'x\.safetensors.*"steps" is 0-d'):
        session.load("x.safetensors", rows=slice(2))
    with pytest.raises(ValueError, match=r"x\.npy.*0-d"):
        session.load("x.npy", rows=slice(None))
    assert total(session, "handles") == 0
    assert session.load("x.safetensors", keys="w", rows=slice(2))["w"].tolist() == [0, 1]


def test_rows_must_be_a_slice_that_goes_forwards(session, folder):
    np.save(folder / "x.npy", numbered((4,)))
    for rows in (1, (0, 2), [0, 1], range(2), slice(0.5, 2), slice("a", None)):
        with pytest.raises(TypeError, match=r"slice|integer"):
            session.load("x.npy", rows=rows)
    for step in (0, -1):
        with pytest.raises(ValueError, match=f"step.*positive, not {step}"):
            session.load("x.npy", rows=slice(None, None, step))


def test_a_table_larger_than_a_worker_is_spread(session, folder):
    np.save(folder / "table.npy", table := numbered((12_000, 1000), "i4"))
    with pytest.raises(fh.OutOfMemory):
        session.load("table.npy")
    halves = [slice(None, 6000), slice(6000, None)]
    parts = [session.load("table.npy", device=f"/task:{i}", rows=halves[i]) for i in range(2)]
    assert [worker["bytes_in_use"] for worker in session.stats()] == [table.nbytes // 2] * 2
    for part, rows in zip(parts, halves, strict=True):
        assert_same(part, table[rows])


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [slice(2000, 2100), slice(None, None, 2000)], ids=str)
def test_other_rows_are_not_read(start_worker, tmp_path, order, rows):
    np.save(tmp_path / "x.npy", array := numbered((4000, 1100), order=order))
    worker = start_worker(f"--data_dir={tmp_path}")

    def bytes_read():
        counts = Path(f"/proc/{worker.process.pid}/io").read_text()
        return int(re.search(r"rchar: (\d+)", counts)[1])

    with fh.connect(worker.address) as session:
        before = bytes_read()
        part = session.load("x.npy", device="/cpu:0", rows=rows)
        assert 0 <= bytes_read() - before - array[rows].nbytes < 16 << 10
        assert_same(part, array[rows])
