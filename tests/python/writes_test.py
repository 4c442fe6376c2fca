"""Arrays change as NumPy's do, though the tensors behind them never do."""

import enum
import operator
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import farhand as fh
from conftest import PATIENCE, assert_agrees, assert_same, total

pytestmark = pytest.mark.usefixtures("session")

# Each takes two square arrays, and may return a third.
STEPS = {
    "transpose": lambda xp, a, b: a.T,
    "flip": lambda xp, a, b: a[::-1],
    "reshape": lambda xp, a, b: xp.reshape(a[None], a.shape),
    "copy": lambda xp, a, b: xp.asarray(a, copy=True),
    "sum": lambda xp, a, b: a + b,
    "add to": lambda xp, a, b: a.__iadd__(b),
    "add to a row": lambda xp, a, b: a.__setitem__(1, a[1].__iadd__(b[:, 0])),
    "shift": lambda xp, a, b: a.__setitem__(slice(1, None), b[:-1]),
    "element": lambda xp, a, b: a.__setitem__((0, 1), b[2, 2]),
    "rows": lambda xp, a, b: a.__setitem__([2, 0], b[:2] + 0),
    "mask": lambda xp, a, b: a.__setitem__(b % 3 == 0, 7),
}


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(st.sampled_from(list(STEPS)), st.integers(0, 9), st.integers(0, 9)), max_size=12
    ),
    st.sampled_from([3, 100]),
)
def test_programs_of_views_and_writes(program, side):
    def run(xp):
        arrays = [xp.reshape(xp.arange(side * side), (side, side))]
        for name, first, second in program:
            result = STEPS[name](xp, arrays[first % len(arrays)], arrays[second % len(arrays)])
            arrays += [] if result is None else [result]
        return arrays

    for actual, expected in zip(run(fh), run(np), strict=True):
        assert_same(actual, expected)


def test_what_was_issued_or_copied_keeps_the_old_value(session):
    x = fh.zeros(300_000)
    doubled, moved = x * 2, x.to_device(session.device("/task:1"))
    copied, element, mirrored = fh.asarray(x, copy=True), x[0], moved + x
    x[0] = 5
    assert [float(each[0]) for each in (doubled, moved, copied, mirrored)] == [0] * 4
    assert float(element) == 0
    assert float((moved + x)[0]) == 5


def test_elements_swap():
    x = fh.arange(2)
    x[0], x[1] = x[1], x[0]
    assert_same(x, [1, 0])


def test_a_refused_write_changes_nothing():
    x = fh.ones(3, dtype=fh.uint8)
    for value, error in [
        (300, OverflowError),
        (fh.ones(2), ValueError),
        (1j, TypeError),
        (-1.5, OverflowError),
        (np.nan, ValueError),
    ]:
        with pytest.raises(error):
            x[:] = value
    with pytest.raises(TypeError):
        x += 0.5
    with pytest.raises(ValueError, match="negative powers"):
        fh.arange(3).__ipow__(enum.IntEnum("Exponent", {"INVERSE": -1}).INVERSE)
    with pytest.raises(ValueError, match="read-only"):
        fh.broadcast_to(x, (2, 3))[0] = 2
    assert_same(x, np.ones(3, "u1"))


def test_a_write_needs_no_room_for_a_second_array():
    with fh.local(1, memory_limit="48MiB"):
        x = fh.zeros((2048, 2048))  # 32 MiB.
        row = x[5]
        for i in range(20):
            x[i, i] = 1
            x[i] += row
            x[i + 100] = x[i]
            x[:, 7] *= 2
        assert float(fh.sum(x[:, 8:])) == 24
        assert float(fh.sum(x[:, 5])) == 60
        x[[1, 2], [9, 9]] = 3
        x[[200, 201]] = x[2]
        x[fh.arange(2048) == 300] = 4
        assert x[[201, 300], 9].tolist() == [3, 4]
        with pytest.raises(fh.OutOfMemory):
            (x + 1).wait()


IN_PLACE = [
    "iadd",
    "isub",
    "imul",
    "ifloordiv",
    "imod",
    "ipow",
    "iand",
    "ior",
    "ixor",
    "ilshift",
    "irshift",
    "itruediv",
]
REGIONS = [np.s_[...], np.s_[1], np.s_[:, ::-2], np.s_[1:3, None, 2:]]


@pytest.mark.parametrize("name", IN_PLACE)
@pytest.mark.parametrize("dtypes", ["i4 i4", "i2 i8", "u1 u1", "f4 f8", "f2 i1", "c8 f4", "i4 f4"])
def test_arithmetic_in_place_on_any_region(name, dtypes):
    target, operand = dtypes.split()
    for region in REGIONS:

        def update(xp, x, y, region=region):
            getattr(operator, name)(x[region], y[region])
            getattr(operator, name)(x[region], 2)
            return x

        x = np.arange(1, 21).reshape(4, 5)
        assert_agrees(update, x.astype(target), (x % 3 + 1).astype(operand), tolerance=16)


def test_arithmetic_in_place_needs_no_second_buffer():
    with fh.local(1, memory_limit="40MiB"):
        x = fh.ones((2048, 4096), dtype=fh.float32)  # 32 MiB.
        x *= 3
        x += x
        x -= fh.ones(4096, dtype=fh.float64)
        x[1:] /= 2
        x.T[::2] **= 2
        x[:, 1] //= 2
        assert x[:2, :4].tolist() == [[25, 2, 25, 5], [6.25, 1, 6.25, 2.5]]


WRITES = {
    "element": lambda x: x.__setitem__((0, 0), 5),
    "rows": lambda x: x.__setitem__([0, 1], 5),
    "whole": lambda x: x.__imul__(5),
    "view": lambda x: x[:2].__iadd__(5),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
def test_a_write_without_room_is_reported_once_and_loses_nothing(write):
    with fh.local(1, memory_limit="40MiB") as session:
        x = fh.ones((2048, 2048))
        view = x[0]
        session.publish("shared", x)  # So a write must copy.
        write(x)
        with pytest.raises(fh.OutOfMemory):
            x.wait(PATIENCE)
        assert (float(fh.sum(x)), float(view[0])) == (2048 * 2048, 1)
        session.unpublish("shared")
        x[0, 0] = 2
        assert float(view[0]) == 2


@pytest.mark.parametrize("size", [4, 100_000])
@pytest.mark.parametrize("refusal", ["index", "operand", "negative power"])
def test_a_refused_write_leaves_no_trace_and_later_writes_count(size, refusal):
    x = fh.full(size, 3)
    bad = fh.asarray([0, size])
    x[1] = 4
    if refusal == "index":
        x[bad] = 9
    elif refusal == "operand":
        x[:2] += x[bad]
    else:
        x[:2] **= fh.asarray([2, -1])
    x[2] = 5
    with pytest.raises(ValueError if refusal == "negative power" else IndexError):
        x.wait(PATIENCE)
    assert x[:4].tolist() == [3, 4, 5, 3]


def test_a_name_can_be_bound_to_a_new_array_that_replaces_a_large_one():
    with fh.local(1, memory_limit="40MiB"):
        for value in range(3):
            x = fh.full((2048, 2048), float(value))
            assert float(x[5, 5]) == value


def test_an_embedded_worker_shares_no_memory_with_numpy(monkeypatch):
    monkeypatch.setattr(fh._session, "_warned_of_embedding", True)
    with fh.connect():
        source = np.zeros(100_000)
        x = fh.asarray(source)
        source[0] = 1
        fetched = np.asarray(x)
        fetched[1] = 2
        x[2] = 3
        assert np.asarray(x[:3]).tolist() == [0, 0, 3]
        assert (source[2], fetched[2]) == (0, 0)


def test_threads_write_to_one_array(session):
    x = fh.zeros((4, 2), dtype=fh.int64)
    handles = total(session, "handles")

    def count(row):
        for _ in range(1500):
            x[row] += 1

    threads = [threading.Thread(target=count, args=(row,)) for row in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(x, np.full((4, 2), 1500))
    assert total(session, "handles") == handles
