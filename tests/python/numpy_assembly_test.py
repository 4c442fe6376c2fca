"""NumPy's functions that make, join, view and edit arrays, against NumPy."""

from collections import deque

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra import numpy as hnp

import farhand as fh
from conftest import assert_same, total
from expressions import cases, check, check_effect
from farhand.lib.stride_tricks import as_strided, sliding_window_view
from small_arrays import AXIS, small

pytestmark = pytest.mark.usefixtures("session")

ARRAYS = small(["i4", "u1", "f4", "f8"])
FILLED = small(["i4", "f4", "f8"], hnp.array_shapes(max_dims=3, max_side=4))
X = np.arange(12.0).reshape(3, 4)
few = settings(max_examples=25)


@cases("""
    (np.insert(x, 1, 7), np.insert(x, -1, 7, axis))
    np.insert(x, 1, [7, 8], axis)
    np.insert(x, [1], [[7], [8]], axis)
    np.insert(x, [2, 0, -1, 0], [6, 7, 8, 9])
    np.insert(x, np.array([1, 1]), 7, axis)
    np.insert(x, np.array(1), [7, 8], axis)
    (np.insert(x, slice(None, None, 2), 7, axis), np.insert(x, [], 7))
    np.insert(x, x.ravel() > 0, 7)
    (np.resize(x, (2, 5)), np.resize(x, 0), np.resize(x, ()))
    [np.trim_zeros(x.ravel(), trim) for trim in ("fb", "f", "B")]
    (np.extract(x > 0, x), np.compress([0, 1], x))
    np.choose(x.astype(int), [x, 7, -x])
    [np.choose(x.astype(int), [x, 7.5], mode=mode) for mode in ("wrap", "clip")]
    np.piecewise(x, [x < 1, x == 0], [lambda v: v * 2, 5, np.square])
    (np.r_[x, x], np.c_[x, x], np.r_[0, x.ravel(), 1:3], np.r_[x.ravel(), 0.5], np.r_["-1", x, x])
    (np.r_["0,2", x, x], np.r_["1,3,0", x, x], np.r_["0,3,-2", x.ravel(), x.ravel()])
    (np.block([x, x]), np.block([[x, x], [x, x]]), np.block([[[x]], [[x]]]), np.block(x))
    np.block([[x], x])
    (np.concatenate([x, x], dtype="f8"), np.stack([x, x], dtype="f4"))
    np.vstack([x, x], dtype=int)
    (np.hstack([x, x], dtype=int, casting="unsafe"), np.concatenate([x], None, np.ones(x.size)))
    np.concatenate([x, x.astype("f8")], casting="no")
    x.astype("f4", casting="safe")
    np.rollaxis(x, axis, 1)
    (np.rollaxis(x, 0, x.ndim), np.rollaxis(x, -1, -1), np.diagflat(x, axis))
    np.lib.stride_tricks.sliding_window_view(x[::-1], 2, axis)
    np.lib.stride_tricks.sliding_window_view(x.T, (2, 1))
    np.lib.stride_tricks.sliding_window_view(x, (2, 2), (0, 0))
    (x.T.flat[::2], x.flat.copy(), x.flat[x.ravel() > 0])
    (x.flat == x.T.flat, x.flat != 1, np.array(x.T.flat))
    (x.T.flat[axis], x.flat[[axis, 0]])
    (np.linspace(x, 5, 4), np.linspace(0, x, 3, False, axis=-1), np.linspace(x, x + 3, 1))
    np.linspace(x, x * 3, 3, retstep=True, dtype=int)
    (np.logspace(x, 2, 3, axis=1), np.logspace(0, 2, 3, base=x + 2.0))
    np.geomspace(x + 2, 100, 3, axis=-1)
    np.ravel_multi_index((x.astype(int), 1), (3, 2))
    np.ravel_multi_index((x.astype(int), 5), (2, 3), ("wrap", "clip"), "F")
    (*np.triu_indices_from(x, 1), *np.tril_indices_from(x)) if x.ndim > 1 else x
    np.diag_indices_from(x)
    (np.array([x, x * 0.5]), np.array([[x.sum(), 1], [2.5, 3]]))
    (np.array([x, x], "f2"), np.sum([x, x], 0), np.maximum([x, x], 1))
""")
@few
@given(x=ARRAYS, axis=AXIS)
def test_functions_of_one_array(expression, x, axis):
    check(expression, x=x, axis=axis)


@cases("""
    np.apply_along_axis(np.sum, axis, x)
    np.apply_along_axis(lambda v, k: np.outer(v, [1, k]), axis, x, 2)
    np.apply_along_axis(lambda v: [v[0], len(v)], axis, x)
    [np.pad(x, (1, 2), mode) for mode in ("maximum", "minimum")]
    np.pad(x, (0, 2), "mean")
    np.piecewise(x.ravel(), x.ravel() > 0, [lambda v, k: v + k], 3)
    np.compress([False, True], x, axis)
    np.array([value * sum(index) for index, value in np.ndenumerate(x)])
    np.array(list(x.T.flat))
""")
@few
@given(x=FILLED, axis=AXIS)
def test_functions_of_lines(expression, x, axis):
    check(expression, x=x, axis=axis)


@cases("""
    (np.eye(N=2, M=3, order="F"), np.zeros_like(x, shape=2), np.full_like(x, 2, int, shape=()))
    (*np.meshgrid([1, 2], [3], sparse=True), *np.meshgrid([1, 2], [3], copy=False))
    (*np.indices((2, 3), sparse=True), *np.diag_indices(2, 3))
    np.fromfunction(lambda i, k: i * k, (3,), k=2)
    np.unravel_index([5, 1], (2, 3), "F")
    (np.fromiter(range(9), "i1", 3), np.fromiter((v.sum() for v in x), float))
    np.fromiter(range(2), int, 3)
    (np.linspace([0, 1], 2, 3), np.linspace(x.min(), x.max()), np.linspace(0, 1j, 2))
    np.array([np.linspace(0, 1, n, retstep=True)[1] for n in (1, 5)])
    (np.geomspace(1, 1000, 4), np.geomspace(-8, -1, 3, False), np.geomspace(1j, 1, 3))
    np.geomspace(0, 1)
    (np.r_[0:1:3j, 5], np.c_[1:3, [4, 5]], np.c_[1, 2], np.block([[1, 2], [x[0, :2]]]))
    np.block([(x, x)])
    (np.ascontiguousarray(1), np.asfortranarray(x, int))
    np.array([x[0], [1, 2]])
    np.zeros(2, order="Z")
    np.lib.stride_tricks.as_strided(x[1:], (3, 2), (2 * x.strides[1], x.strides[1]))
    np.lib.stride_tricks.as_strided(x, (2, 3))
""")
def test_creation(expression):
    check(expression, x=X)


@cases("""
    np.zeros((2, 3), "f4", "F")
    np.full((2, 3), [1, 2, 3], order="F")
    np.ones_like(x, order="F")
    np.array([[1, 2], [3, 4]], order="F")
    np.asarray(x.T, order="C")
    np.ascontiguousarray(x[:, ::2])
    x.copy("F")
    x.astype("i2", "F")
    x[::-1, 1::2].T
""")
def test_strides_follow_the_order(expression):
    actual, expected = (eval(expression, {"np": xp, "x": xp.asarray(X)}) for xp in (fh, np))
    assert_same(actual, expected)
    assert actual.strides == expected.strides


@cases("""
    np.copyto(x, [1, 2, 3, 4], where=x > 5)
    np.copyto(x.T, 7)
    np.copyto(x, 1j)
    x = x.astype("u1"); np.copyto(x, 7)
    x = x.astype(int); np.copyto(x, x / 2)
    x = x.astype(int); np.copyto(x, x / 2, "unsafe")
    np.putmask(x, x % 2, [-1, -2, -3, -4, -5])
    np.putmask(x, [True], 0)
    np.place(x.T, x.T > 4, [-1, -2, -3])
    np.place(x, x > 4, [])
    np.put(x.T, [1, -1, 5], [-1, -2])
    np.put(x, [14, -1], [-1, -2], "wrap")
    np.put(x, [14, -1], [-1, -2], "clip")
    np.put(x, 14, 0)
    x.flat[::5] += 1
    x.T.flat[1:8] = [-1, -2]
    x[:, 1:].flat[-2] = -1
    x.flat[12] = 0
    x.flat = [1, 2, 3]
    x.flat[:][0] = -1
    x.view()[0] = -1
    np.ascontiguousarray(x)[0] = -1
    np.ascontiguousarray(x.T)[0] = -1
    np.asfortranarray(x.T)[0] = -1
    x.copy("F")[0] = -1
    np.resize(x, 12)[0] = -1
    np.r_[x][0] = -1
    np.block([[x]])[0] = -1
    np.array([x])[0] = -1
    np.trim_zeros(x[0])[0] = -1
    np.lib.stride_tricks.sliding_window_view(x, 2, 0)[0] = -1
    x[0] = [x[1, 0], 2, 3, x.sum()]
""")
def test_what_writes_and_what_copies(expression):
    check_effect(expression, X)


def test_a_window_sees_later_writes():
    x = fh.zeros(3)
    windows = sliding_window_view(x, 2)
    x[1] = 5
    assert windows.tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize(
    ("shape", "strides"), [((5,), (8,)), ((2,), (-8,)), ((2,), (4,)), ((-1,), (8,)), ((2,), ())]
)
def test_strides_must_stay_on_the_arrays_elements(shape, strides):
    with pytest.raises(ValueError, match="strides"):
        as_strided(fh.zeros(4), shape, strides)


def test_a_write_or_a_view_that_cannot_be_right_is_refused():
    with pytest.raises(TypeError, match="must be a Farhand array"):
        fh.copyto(np.zeros(2), fh.ones(2))
    with pytest.raises(TypeError, match="use astype"):
        fh.ones(2).view(fh.int64)


def test_lists_of_arrays_are_joined_where_the_arrays_are(session):
    x = fh.asarray(X, device=session.devices[-1])
    before = total(session, "bytes_to_clients")
    results = [fh.mean([x, x]), fh.array([X[0], x[0], range(4)]), fh.abs(deque([x, x])), x * [x]]
    results.append(fh.sum(x.T.flat))
    assert fh.shape([x, x]) == (2, 3, 4)
    assert {each.wait().device for each in results} == {x.device}
    assert total(session, "bytes_to_clients") == before


def test_a_mask_beside_an_array_is_still_refused():
    with pytest.raises(TypeError, match="masked"):
        fh.array([fh.ones(()), np.ma.masked])
