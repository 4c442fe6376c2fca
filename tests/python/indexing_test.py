import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import farhand as fh
from conftest import assert_agrees, assert_same, total

pytestmark = pytest.mark.usefixtures("session")

SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=1, max_side=3)


@st.composite
def keyed(draw):
    """A shape, and a key of any kind that mostly fits it."""
    shape = draw(SHAPES)
    key, axis = [], 0
    while axis < len(shape) and draw(st.integers(0, 5)):
        size = shape[axis]
        indices = st.integers(-size, size - 1)
        item = draw(
            st.slices(size)
            | indices
            | hnp.arrays("i8", st.sampled_from([(), (2,), (1,), (0,), (3, 1)]), elements=indices)
            | hnp.arrays("?", st.sampled_from([shape[axis : axis + 1], shape[axis : axis + 2]]))
            | st.sampled_from([None, ..., True, False, [0, 0], size])
        )
        key.append(item)
        is_mask = isinstance(item, np.ndarray) and item.dtype == bool
        axis += (
            item.ndim if is_mask else not (item is None or item is ... or isinstance(item, bool))
        )
    return shape, tuple(key)


def on(xp, key, remote):
    return tuple(
        xp.asarray(item) if remote and isinstance(item, np.ndarray) else item for item in key
    )


def counting(shape):
    return np.arange(math.prod(shape)).reshape(shape)


@settings(max_examples=600)
@given(keyed(), st.booleans())
def test_reads(case, remote):
    shape, key = case
    assert_agrees(lambda xp, x: xp.flip(x)[on(xp, key, remote)], counting(shape))


@settings(max_examples=400)
@given(keyed(), st.booleans(), st.booleans())
def test_writes(case, remote, scalar):
    shape, key = case

    def write(xp, x):
        x = xp.asarray(x, copy=True)
        view = xp.flip(x) if shape else x
        view[on(xp, key, remote)] = -1 if scalar else -1 - view[on(xp, key, remote)]
        return x

    assert_agrees(write, counting(shape))


@given(st.data())
def test_reshape_is_a_view_just_when_numpys_is(data):
    key = data.draw(hnp.basic_indices((4, 6, 2), min_dims=1))
    order = data.draw(st.permutations(range(3)))
    size = counting((4, 6, 2))[key].size
    divisors = [n for n in range(1, 49) if size % n == 0]
    shape = (data.draw(st.sampled_from(divisors)), 1, -1)
    assert_agrees(lambda xp, x: xp.reshape(x[key], shape, copy=False), counting((4, 6, 2)))
    assert_agrees(
        lambda xp, x: xp.reshape(xp.permute_dims(x, order), (4, -1), copy=False),
        counting((4, 6, 2)),
    )


@pytest.mark.parametrize(
    "key", [3, -4, 2**70, 1.5, "a", (0, 0), (..., ...), [3], [0.5], [True], (None,) * 70]
)
def test_a_bad_key_is_an_index_error_at_the_call(key):
    x = fh.arange(3)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 9
    assert_same(x, [0, 1, 2])


def test_a_bad_index_in_an_array_shows_at_the_read():
    x, bad = fh.ones((2, 3)), fh.asarray([0, 3])
    for picked in (x[:, bad], x[0, bad], x[bad, 0]):
        with pytest.raises(IndexError, match="index 3 is out of bounds"):
            np.asarray(picked + 1)
    assert_same(x, np.ones((2, 3)))


def test_an_empty_mask_fits_any_axis():
    assert_agrees(lambda xp, x, mask: x[mask], counting((2, 3)), np.zeros((2, 0), bool))


def test_a_view_moves_only_its_elements(session):
    x = fh.ones((512, 512), dtype=fh.float32)
    before = total(session, "bytes_to_clients")
    assert np.asarray(x[0, :4]).tolist() == [1] * 4
    assert total(session, "bytes_to_clients") - before == 16


@st.composite
def masked(draw):
    """An array of several shares, and a mask of any density."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = draw(st.sampled_from([(200_000,), (301, 499), (50_000, 3), (7, 5)]))
    x = random.integers(1, 99, shape).astype(draw(st.sampled_from(["u1", "f2", "i4", "f8", "c16"])))
    return x, random.random(shape) < draw(st.sampled_from([0, 0.001, 0.5, 1]))


@settings(max_examples=60)
@given(masked(), st.booleans())
def test_masks_of_large_arrays(case, remote):
    x, mask = case

    def run(xp, x):
        x, key = x.copy(), on(xp, [mask.T], remote)
        before = x.T[key]
        x.T[key] = before[::-1]
        x[::-1][on(xp, [~mask], remote)] = -0.0 if x.dtype.kind in "fc" else 0
        return before, x, *xp.nonzero(x), xp.flatnonzero(x.T)

    assert_agrees(run, x)


def test_a_mask_takes_one_value_or_one_for_each_element():
    x = fh.arange(4)
    x[x > 1] = [7]
    with pytest.raises(ValueError, match=r"3 values .* chooses 2"):
        x[x > 1] = [1, 2, 3]
    assert_same(x, [0, 1, 7, 7])


def test_an_array_can_be_its_own_subscript():
    flags, order = fh.asarray([True, False, True]), fh.asarray([2, 0, 1])
    flags[flags[::-1]] = False
    order[order] = order[::-1]
    assert_same(flags, [False] * 3)
    assert_same(order, [0, 2, 1])


@pytest.mark.parametrize("code", ["i1", "u1", "i2", "u2", "i4", "u4", "u8"])
def test_many_indices_of_any_dtype(code):
    random = np.random.default_rng(0)
    i, j = random.integers(-99 * (code[0] == "i"), 99, (2, 70_000)).astype(code)

    def run(xp, x, i, j):
        x = x.copy()
        x[i, ::-1, j] = xp.arange(len(i))[:, None]  # The last of equal indices wins.
        return x, x[j, :, i[::-1]], x[:2, :, i], xp.take_along_axis(x[0], j[None], 1)

    assert_agrees(run, counting((100, 2, 99)), i, j)


def test_more_indices_than_one_op_takes():
    key = (*np.random.default_rng(0).integers(-2, 2, (6, 9)), slice(None))

    def run(xp, x):
        x = x.copy()
        x.T[on(xp, key, True)] = -x[on(xp, key, True)]
        return x

    assert_agrees(run, counting((2,) * 7))


@pytest.mark.parametrize("write", [fh.Array.__setitem__, fh.add.at])
def test_a_bad_index_refuses_the_whole_write(write):
    x, rows = fh.zeros((2, 3)), fh.zeros(5000, int)
    write(x, (rows, fh.arange(5000) // 4999 * 3), 1)
    with pytest.raises(IndexError, match="index 3 is out of bounds for an axis of size 3"):
        x.wait()
    assert_same(x, np.zeros((2, 3)))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "maximum", "minimum"])
@settings(max_examples=100)
@given(keyed(), st.sampled_from(["?", "u1", "i8", "f2", "f8"]))
def test_at_takes_any_key(name, case, code):
    shape, key = case

    def run(xp, x):
        x = x.copy()
        getattr(xp, name).at(x, on(xp, key, True), (x[on(xp, key, True)] > 0).astype(code))
        return x

    if shape:
        assert_agrees(run, (counting(shape) % 3).astype(code))


@pytest.mark.parametrize("axis", [0, 1])
def test_repeat_in_several_blocks(axis):
    x = counting((70_000, 2))
    counts = np.random.default_rng(0).integers(0, 3, len(x))
    counts[5] = 100_000
    assert_agrees(lambda xp, x, n: xp.repeat(xp.swapaxes(x, 0, axis), n, axis), x, counts)


def test_where_casts_both_choices_in_blocks():
    x = counting((300, 400))
    assert_agrees(lambda xp, x: xp.where(x[0] % 3, x.astype("i4"), -x[:, :1].astype("f4")), x)


def test_a_result_that_is_made_in_blocks_stays_failed():
    bad = fh.ones(2)[fh.arange(100_000)]
    found = fh.isin(bad, [1.0])
    for _ in range(2):
        with pytest.raises(IndexError):
            found.wait()


@settings(max_examples=200)
@given(keyed())
def test_subscripts_need_no_op_that_release_0_1_0_lacks(case):
    shape, key = case

    def run(xp, x):
        x = x.copy()
        before = xp.flip(x)[on(xp, key, True)].copy()
        (xp.flip(x) if shape else x)[on(xp, key, True)] = -1 - before
        return before, x

    with (
        mock.patch.object(fh._core, "has_op", return_value=False),
        mock.patch.object(fh._core, "write_at", None),
    ):
        assert_agrees(run, counting(shape))
