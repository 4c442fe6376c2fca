import math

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
