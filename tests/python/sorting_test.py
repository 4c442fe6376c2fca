"""Sorts, partitions, sets and counts, on arrays that are long enough for every path."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import farhand as fh
from conftest import assert_agrees, assert_same
from small_arrays import ALL, AXIS, REAL, small

pytestmark = [
    pytest.mark.usefixtures("session"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

SEEDS = st.integers(0, 2**32)


@st.composite
def lines(
    draw, codes=(*REAL, "i2", "u4"), shapes=((9, 200), (300,), (2, 700), (700, 3), (70_000,))
):
    """With ties, and with clusters whose members differ only in their last bits."""
    random = np.random.default_rng(draw(SEEDS))
    dtype, shape = np.dtype(draw(st.sampled_from(codes))), draw(st.sampled_from(shapes))
    if dtype.kind == "b":
        return random.random(shape) < 0.3
    unsigned = f"u{dtype.itemsize}"
    centres = np.frombuffer(random.bytes(draw(st.integers(1, 99)) * dtype.itemsize), unsigned)
    x = (random.choice(centres, shape) ^ random.integers(0, 64, shape, unsigned)).view(dtype)
    if dtype.kind == "f":
        x[np.isnan(x)] = 1
        for special in draw(st.lists(st.sampled_from([0.0, -0.0, np.inf, np.nan, -np.nan]))):
            x[random.random(shape) < 0.05] = special
    return x


def bits(x):
    return np.asarray(x).view(f"u{x.dtype.itemsize}")


@given(x=lines(), axis=st.sampled_from([0, -1]), descending=st.booleans())
def test_sorts_are_stable_to_the_bit(x, axis, descending):
    if descending:
        backwards = np.argsort(np.flip(x, axis), axis, stable=True)
        order = x.shape[axis] - 1 - np.flip(backwards, axis)
    else:
        order = np.argsort(x, axis, stable=True)
    assert_same(fh.argsort(x, axis, descending=descending), order)
    ordered = fh.sort(x, axis, descending=descending)
    np.testing.assert_array_equal(bits(ordered), bits(np.take_along_axis(x, order, axis)))


def test_bfloat16_sorts_as_its_values_do():
    x = np.random.default_rng(0).normal(size=999).astype(ml_dtypes.bfloat16)
    assert_same(fh.sort(x).astype("f4"), np.sort(x.astype("f4")))


@given(x=lines(), axis=st.sampled_from([0, -1]), data=st.data())
def test_a_partition_has_each_rank_in_its_place(x, axis, data):
    size = x.shape[axis]
    ranks = data.draw(st.lists(st.integers(-size, size - 1), min_size=1, max_size=40))
    order = np.asarray(fh.argpartition(x, ranks, axis))
    assert (np.moveaxis(np.sort(order, axis), axis, -1) == np.arange(size)).all()
    cuts = sorted({rank % size + step for rank in ranks for step in (0, 1)})
    for result in (np.asarray(fh.partition(x, ranks, axis)), np.take_along_axis(x, order, axis)):
        parts = [np.sort(part, axis) for part in np.split(result, cuts, axis)]
        np.testing.assert_array_equal(np.concatenate(parts, axis), np.sort(x, axis))
        np.testing.assert_array_equal(np.sort(bits(result), axis), np.sort(bits(x), axis))


def test_the_partition_method_writes_in_place():
    x = fh.asarray([[9, 1, 5], [0, 8, 2]])
    assert_same(x.argpartition(1)[:, 1], [2, 2])
    assert x[0].partition(1) is None
    assert_same(x, [[1, 5, 9], [0, 8, 2]])


@settings(max_examples=60)
@given(SEEDS, st.sampled_from(["i2", "f4", "f8"]), st.integers(200, 900), st.booleans())
def test_quantiles_of_long_lines(seed, code, length, with_nan):
    random = np.random.default_rng(seed)
    x, q = random.normal(0, 99, (3, length)).astype(code), random.random(seed % 20 + 1)
    if with_nan and code != "i2":
        x[1, 7] = np.nan
    assert_agrees(
        lambda xp, x: (
            xp.median(x, 1),
            xp.median(x.T),
            xp.quantile(x.T, q, 0, method="nearest"),
            xp.quantile(x.astype(float), q, 1),
        ),
        x,
        tolerance=1e3,
    )


@settings(max_examples=40)
@given(x=lines(shapes=[(70_000,)]), side=st.sampled_from(["left", "right"]))
def test_a_search_through_a_sorter(x, side):
    order = np.argsort(x, stable=True)
    assert_agrees(lambda xp, x, order: xp.searchsorted(x, x[:99], side, order), x, order)


@settings(max_examples=40)
@given(x=lines(shapes=[(70_000,), (9, 9000)]), y=lines(shapes=[(300,)]))
def test_sets_of_several_blocks(x, y):
    assert_agrees(lambda xp, x: xp.unique(x, True, True, True), x)
    assert_agrees(lambda xp, x: xp.unique(x, return_counts=True, equal_nan=False), x)
    for members in (x.ravel()[:99], y):
        assert_same(fh.isin(x, members), (x[..., None] == members).any(-1))


@given(x=small(), axis=AXIS)
def test_unique_slices(x, axis):
    assert_agrees(lambda xp, x: xp.unique(x, True, True, True, axis), x)


def test_slices_that_hold_nan_are_distinct():
    x = np.array([[1, np.nan], [0, 2], [1, np.nan], [0, 2]])
    assert_agrees(lambda xp, x: xp.unique(x, return_counts=True, axis=0), x)


@pytest.mark.parametrize("name", ["intersect1d", "setdiff1d", "setxor1d", "isin"])
@settings(max_examples=60)
@given(x=small(ALL), y=small(ALL), assume_unique=st.booleans())
def test_functions_of_two_sets(name, x, y, assume_unique):
    if assume_unique:
        x, y = np.unique(x)[::-1], np.unique(y)
    assert_agrees(lambda xp, x, y: getattr(xp, name)(x, y, assume_unique), x, y)


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(["?", "u1", "i2", "i8"]), st.integers(0, 300))
def test_bincount(seed, code, minlength):
    random = np.random.default_rng(seed)
    x, weights = random.integers(0, 200, 150_000).astype(code), random.random(150_000)
    assert_agrees(lambda xp, x: xp.bincount(x[::-2], minlength=minlength), x)
    assert_agrees(lambda xp, x, w: xp.bincount(x, w[::-1]), x, weights, tolerance=1e3)


@pytest.mark.parametrize("values", [[3, -1], [-2]])
def test_bincount_refuses_a_negative_value_at_the_call(values):
    with pytest.raises(ValueError, match="negative"):
        fh.bincount(values)


@pytest.mark.parametrize("bins", [7, 50_000, [-1, 0, 0, 0.5, 0.5]])
def test_a_histogram_of_several_blocks(bins):
    x = np.random.default_rng(0).normal(size=100_000).round(2)
    assert_agrees(lambda xp, x: xp.histogram(x, bins), x, tolerance=4)
    assert_agrees(lambda xp, x: xp.histogram(x, bins, weights=(x * 9).astype(int))[0], x)
