"""Arrays change as NumPy's do, though the tensors behind them never do."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import farhand as fh
from conftest import assert_same, total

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
