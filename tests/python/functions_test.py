"""The namespace's functions against NumPy's. tests/kernels covers each op's arithmetic."""

import itertools
import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import farhand as fh
from conftest import assert_agrees, assert_same
from small_arrays import AXES, AXIS, REAL, small

pytestmark = pytest.mark.usefixtures("session")

ARITHMETIC = [
    "add",
    "sub",
    "mul",
    "truediv",
    "floordiv",
    "mod",
    "pow",
    "and_",
    "or_",
    "xor",
    "lshift",
    "rshift",
]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
NUMBERS = st.sampled_from(
    [True, 0, 1, 3, -1, 300, 2**63, 2**70, -(2**70), 1.5, np.float64(2), np.int8(1)]
)
VECTORS = small(REAL, st.sampled_from([(3,), (1,), (2, 3)]))


@pytest.mark.parametrize("name", ARITHMETIC + COMPARISONS)
@settings(max_examples=60)
@given(x=VECTORS, other=VECTORS | NUMBERS)
def test_operators(name, x, other):
    if name in COMPARISONS and x.dtype == bool and type(other) is int and abs(other) >= 2**63:
        return  # NumPy overflows here, and Farhand answers.
    if name == "floordiv" and x.dtype == np.float16 and type(other) is int and abs(other) >= 2**63:
        return  # It is infinite there; see test_edge_cases.
    function = getattr(operator, name)
    assert_agrees(lambda xp, a, b: function(a, b), x, other, tolerance=4)
    assert_agrees(lambda xp, a, b: function(b, a), x, other, tolerance=4)
    if name in ARITHMETIC and np.broadcast(x, other).shape == x.shape:
        update = getattr(operator, "i" + name.rstrip("_"))
        assert_agrees(lambda xp, a, b: update(xp.asarray(a, copy=True), b), x, other, tolerance=4)


@pytest.mark.parametrize("name", COMPARISONS)
def test_signed_and_unsigned_compare_exactly(name):
    signed = np.array([-1, 2**63 - 1, 2**63 - 1, 2**62 + 1])
    unsigned = np.array([2**64 - 1, 2**63, 2**63 - 1, 2**62], "u8")
    for pair in [(signed, unsigned), (unsigned, signed)]:
        assert_agrees(lambda xp, a, b: getattr(operator, name)(a, b), *pair)


@pytest.mark.parametrize(
    "name", ["sum", "prod", "mean", "var", "std", "any", "all", "count_nonzero"]
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=60)
@given(small(), AXES, st.booleans())
def test_reductions(name, x, axis, keepdims):
    assert_agrees(lambda xp, x: getattr(xp, name)(x, axis=axis, keepdims=keepdims), x, tolerance=16)


ON_AN_AXIS = {
    "cumulative_sum": lambda xp, x, axis: xp.cumulative_sum(x, axis=axis, include_initial=True),
    "cumulative_prod": lambda xp, x, axis: xp.cumulative_prod(x, axis=axis),
    "diff": lambda xp, x, axis: xp.diff(x, axis=axis, n=2, prepend=x),
    "roll": lambda xp, x, axis: xp.roll(x, (5, -2), axis=(axis, 0)),
    "flip": lambda xp, x, axis: xp.flip(x, axis=axis),
    "repeat": lambda xp, x, axis: xp.repeat(x, 2, axis=axis),
    "repeat each": lambda xp, x, axis: xp.repeat(x, xp.arange(3), axis=axis),
    "stack": lambda xp, x, axis: xp.stack([x, x[::-1]], axis=axis),
    "unstack": lambda xp, x, axis: xp.unstack(x, axis=axis),
    "moveaxis": lambda xp, x, axis: xp.moveaxis(x, axis, 0),
    "expand_dims": lambda xp, x, axis: xp.expand_dims(x, (axis, 1)),
    "squeeze": lambda xp, x, axis: xp.squeeze(x, axis),
    "take_along_axis": lambda xp, x, axis: xp.take_along_axis(
        x, xp.argsort(x == 0, axis=axis, stable=True), axis=axis
    ),
    "vecdot": lambda xp, x, axis: xp.vecdot(x, x[::-1], axis=axis),
    "tril": lambda xp, x, k: xp.tril(x, k=k),
    "triu": lambda xp, x, k: xp.triu(x, k=k),
}


@pytest.mark.parametrize("name", ON_AN_AXIS)
@settings(max_examples=40)
@given(small(), AXIS)
def test_functions_of_an_axis(name, x, axis):
    assert_agrees(ON_AN_AXIS[name], x, axis, tolerance=4)


def sorted_unique_all(xp, x):
    return tuple(xp.unique_all(x)) if xp is fh else np.unique(x, True, True, True, equal_nan=False)


OF_AN_ARRAY = {
    "unique_all": sorted_unique_all,
    "unique_values": lambda xp, x: xp.unique_values(x) if xp is fh else np.unique(x),
    "isin": lambda xp, x: (xp.isin(x, x[:1]), xp.isin(x, 1, invert=True), xp.isin(1, x)),
    "nonzero": lambda xp, x: xp.nonzero(x),
    "tile": lambda xp, x: xp.tile(x, (2, 1, 3)),
    "roll": lambda xp, x: xp.roll(x, 3),
    "logical": lambda xp, x: (xp.logical_not(x), xp.logical_xor(x, x[::-1]), xp.logical_or(0, x)),
    "parts": lambda xp, x: (xp.real(x), xp.imag(x), xp.square(x)),
    "tensordot": lambda xp, x: xp.tensordot(x, x, axes=([0], [0])),
    "meshgrid": lambda xp, x: xp.meshgrid(xp.reshape(x, -1), xp.arange(2), xp.ones(3)),
    "like": lambda xp, x: (xp.zeros_like(x), xp.full_like(x, 1), xp.ones_like(x, dtype=xp.int8)),
}


@pytest.mark.parametrize("name", OF_AN_ARRAY)
@settings(max_examples=40)
@given(small())
def test_functions_of_an_array(name, x):
    assert_agrees(OF_AN_ARRAY[name], x, tolerance=4)


@given(
    st.integers(-9, 9),
    st.integers(-9, 9),
    st.sampled_from([-2, -0.5, 0.25, 1, 3]),
    st.integers(0, 5),
)
def test_ranges(start, stop, step, count):
    assert_agrees(lambda xp: xp.arange(start, stop, step))
    assert_agrees(lambda xp: xp.arange(start, stop, step, dtype=xp.int16))
    assert_agrees(lambda xp: xp.linspace(start, stop, count, endpoint=step > 0), tolerance=8)
    assert_agrees(lambda xp: xp.eye(count, abs(stop), k=start))


def test_edge_cases():
    nans = np.array([np.nan, 1, -np.inf, np.nan, 1])
    assert_agrees(sorted_unique_all, nans)
    assert_agrees(lambda xp, x: (xp.sort(x), xp.clip(x, 0, 0.5), xp.isin(x, x)), nans)
    assert_agrees(lambda xp, x: xp.clip(x, -5, 999), np.array([0, 255], "u1"))
    assert_agrees(lambda xp: xp.arange(2**64 - 3, 2**64 - 1, dtype=xp.uint64))
    assert_agrees(lambda xp, x: xp.searchsorted(x, 300), np.array([0, 255], "u1"))
    assert_same(fh.linalg.trace(fh.eye(2, 3, k=np.uint8(1)), offset=np.uint8(1)), 2.0)
    unsigned, signed = (
        fh.asarray([2**63, 2**64 - 1, 5], dtype=fh.uint64),
        fh.asarray([2**63 - 1, -1, 5]),
    )
    for pair in [(unsigned, signed), (signed, unsigned)]:
        assert_same(fh.isin(*pair), [False, False, True])
    assert_same(fh.unique_values([complex(0, np.nan), 1]), [1, complex(0, np.nan)])
    assert_agrees(lambda xp: xp.sum([[1, 2], [3, 4]], axis=0))
    assert_same(fh.asarray([np.inf, 1.0]) // fh.asarray([2.0, -np.inf]), [np.inf, -0.0])
    assert float(fh.sum(fh.full(10**6, 0.1, dtype=fh.float32))) == pytest.approx(1e5, rel=1e-7)


def test_bfloat16_goes_through_ml_dtypes():
    x = fh.asarray([1.0, 2.5], dtype=fh.bfloat16)
    assert_same(x * 2 + x, np.array([3, 7.5], fh.bfloat16))
    assert fh.result_type(x, 1.0, fh.int8) == fh.bfloat16
    assert fh.result_type(x, fh.float16) == (x + fh.ones(2, dtype=fh.float16)).dtype == fh.float32
    assert fh.isdtype(x.dtype, "real floating")
    assert float(fh.nextafter(x[0], 2)) == 1 + fh.finfo(x).eps


@pytest.mark.parametrize(
    "mistake",
    [
        lambda xp: xp.zeros(-1),
        lambda xp: xp.zeros((2**40, 2**40)),
        lambda xp: xp.zeros(2**70),
        lambda xp: xp.zeros(1.5),
        lambda xp: xp.zeros(2, dtype="nonsense"),
        lambda xp: xp.full(2, 300, dtype=xp.uint8),
        lambda xp: xp.asarray([[1], [1, 2]]),
        lambda xp: xp.reshape(xp.ones(6), (4, -1)),
        lambda xp: xp.reshape(xp.ones((2, 3)).T, -1, copy=False),
        lambda xp: xp.concat([]),
        lambda xp: xp.concat([xp.ones(2), xp.ones((2, 2))]),
        lambda xp: xp.ones((2, 3)) @ xp.ones((2, 3)),
        lambda xp: xp.max(xp.ones(0)),
        lambda xp: xp.sort(xp.ones(2), axis=1),
        lambda xp: xp.repeat(xp.ones(2), -1),
        lambda xp: xp.take(xp.ones(2), [2]),
        lambda xp: xp.ones(2) + object(),
        lambda xp: xp.ones(2) + xp.ones(3),
        lambda xp: operator.iadd(xp.ones(2), xp.ones((2, 2))),
        lambda xp: -xp.ones(2, dtype=xp.bool),
        lambda xp: xp.arange(2) ** -1,
        lambda xp: xp.broadcast_to(xp.ones(2), (3,)),
    ],
)
def test_a_mistake_raises_numpys_type_at_the_call(mistake):
    with pytest.raises((TypeError, ValueError, IndexError, OverflowError)) as numpys:
        mistake(np)
    with pytest.raises(numpys.type):
        mistake(fh)


def test_result_type_is_numpys_for_every_triple():
    dtypes = [each for each in fh._dtypes.ALL if each != fh.bfloat16]
    for count in (1, 2, 3):
        for operands in itertools.product([*dtypes, True, 1, 1.0, 1j], repeat=count):
            assert fh.result_type(*operands) == np.result_type(*operands), operands


def test_views_of_a_huge_empty_array_do_not_overflow():
    x = fh.zeros((0,) + (1,) * 8 + (2**60,), dtype=fh.uint8)[..., 0]
    for _ in range(7):
        x = fh.linalg.diagonal(x)
    assert np.asarray(x).shape == (0, 1)
    with pytest.raises(ValueError, match="too large"):
        fh.reshape(x, (0, 2**62))
