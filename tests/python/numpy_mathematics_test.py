"""NumPy's functions that Farhand composes from several ops, against NumPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import farhand as fh
from conftest import assert_same
from expressions import cases, check
from small_arrays import AXIS, small

pytestmark = [
    pytest.mark.usefixtures("session"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

few = settings(max_examples=25)


def awkward(code):
    """The values of a dtype at which a composed function is likeliest to go wrong."""
    dtype = np.dtype(code)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        negatives = [limits.min + 1, -12, -1] if limits.min else []
        return np.array([*negatives, 0, 1, 8, 18, limits.max], dtype)
    sizes = [0, np.finfo(dtype).smallest_normal, 0.3, 1, 2.5, 27, np.finfo(dtype).max, np.inf]
    return np.array([*sizes, *np.negative(sizes), np.nan], dtype)


@cases("""
    np.cbrt(x)
    np.modf(x)
    (np.isposinf(x), np.isneginf(x), np.isreal(x), np.iscomplex(x + 1j))
    np.bitwise_count(x)
    (np.fmod(x[:, None], x), np.fmod(x, 5), np.fmod(7.5, x))
    np.divmod(x[np.isfinite(x)], 4)
    (np.heaviside(x[:, None], x), np.heaviside(x, 0.5))
    (np.float_power(x, 2), np.float_power(2, x), np.float_power(x[:, None], x))
    (np.logaddexp2(x[:, None], x), np.logaddexp2(x, 1.5))
    (np.gcd(x[:, None], x), np.gcd(x, 6), np.gcd.reduce(x))
    np.lcm(x[:, None] % 11, x % 7) if x.dtype != bool else x
""")
@pytest.mark.parametrize("code", ["?", "i1", "i8", "u2", "u8", "f2", "f4", "f8"])
def test_elementwise_functions(expression, code):
    check(expression, tolerance=4, x=awkward(code))


def test_exact_results_stay_exact():
    roots = np.arange(-500.0, 500.0)
    assert_same(fh.cbrt(roots**3), roots)
    x = fh.asarray([-4.0, -0.0, 4.0])
    for zeros in (fh.fmod(x, 2), fh.modf(x)[0]):
        assert fh.signbit(zeros).tolist() == [True, True, False]


@cases("""
    (np.packbits(x), np.packbits(x, axis, "little"))
    [np.unpackbits((x * 77).astype("u1"), axis, count) for count in (None, 3, -2, 40)]
    (np.unpackbits(x, bitorder="little"), np.unpackbits(x, count=0))
    (np.ediff1d(x), np.ediff1d(x, x[:1], x.sum(dtype=x.dtype)))
    np.ediff1d(x, to_begin=0.5)
    (np.unwrap(x * 2.5, axis=axis), np.unwrap(x * 2.5, 6), np.unwrap(x * 2.0, period=4))
    [np.unwrap(x.astype(int) * 3, period=period) for period in (4, 5, 6)]
    np.interp(x * 2.5, [5, -1, 2], [1, 2, 4], period=4.5)
    (np.real_if_close(x + 1e-20j), np.real_if_close(x + 0.1j), np.real_if_close(x + 0.1j, 0.5))
    np.cross(np.stack([x, x + 1, x * x]), [1, 2, 3], 0, 0, axis)
""")
@few
@given(x=small(["i4", "u1", "f4", "f8"], hnp.array_shapes(max_dims=3, max_side=5)), axis=AXIS)
def test_functions_along_an_axis(expression, x, axis):
    check(expression, x=x, axis=axis)


@pytest.mark.parametrize("name", ["add", "multiply", "maximum", "logical_or"])
@few
@given(
    x=small(["?", "i1", "f4"], hnp.array_shapes(max_dims=2, max_side=11)),
    starts=st.lists(st.integers(-1, 9), max_size=4),
    axis=st.integers(-1, 0),
)
def test_reduceat(name, x, starts, axis):
    check(f"np.{name}.reduceat(x, starts, axis)", x=x, starts=starts, axis=axis)


@cases("""
    np.histogram2d(x, y)
    np.histogram2d(x, y, (2, 3), [(-1, 1), (0, 2)], weights=x)
    np.histogram2d(x, y, [-1, 0, 0.5, 2], density=True)
    np.histogram2d(x, y, [np.array([-1, 0, 1]), 4])
    np.histogram2d(x.round().astype(int), y.astype("f4"), 3)
    np.histogram2d(x.astype("f4"), y.astype("f4"), 3)
    np.histogram2d(x[:0], y[:0], 2)
    np.histogram2d(x, y[1:])
    np.histogramdd(np.column_stack([x, y, x * y]), (2, 3, 2))[0]
    (np.histogramdd([x, y], 2)[1][1], np.histogramdd(x)[0])
    np.histogramdd([x, y], (2, 3, 4))
    (np.histogram_bin_edges(x), np.histogram_bin_edges(x, 2, (0, 1)))
    [f(n) for f in (np.bartlett, lambda n: np.kaiser(n, 5)) for n in (0, 1, 5, 6)]
    np.polyfit(x, y, 2, w=abs(x), cov=True)
    np.polyfit(x, np.c_[x, y], 1, cov=True)
    np.polyfit(x, y, 1, cov="unscaled")
    np.polyfit(x, y, 3, 0.5, True)[:4]
    np.polyfit(x, y, 1, w=x[1:])
    np.polyfit(x, y[1:], 1)
""")
def test_samples(expression):
    x, y = np.random.default_rng(1).normal(size=(2, 60))
    check(expression, tolerance=1e3, x=x, y=y)


@cases("""
    (np.polyadd(p, [1, 2]), np.polysub([1, 2], p), np.polymul(p, [1, 2]))
    (np.polyder(p), np.polyder(p, 2), np.polyint(p), np.polyint(p, 2, [3, 4]), np.polyint(p, 2, 1))
    np.polyint(p, 3, [1, 2])
    [np.sort(part) for part in (np.roots(p).real, np.roots(p).imag)]
    (np.poly1d(p)(p), np.poly1d(p)(2.5), np.poly1d(p)(np.poly1d([1, 1])).c)
    (np.poly1d(p).deriv().c, np.poly1d(p).integ().c, np.poly1d(p, True).c, np.poly1d(p)[0])
    ((1 - 2 * np.poly1d(p) ** 2 + np.poly1d([1, 0])) / 4).coeffs
    (np.polyder(np.poly1d(p)).c, np.polyval(np.poly1d(p), p))
""")
@pytest.mark.parametrize("p", [[1, -3, 2], [0, 2.0, 0, 1, 0], [4], [0.0]])
def test_polynomials(expression, p):
    check(expression, p=np.array(p))


def test_a_polynomial_prints_and_compares():
    own, numpys = (xp.poly1d([0, 2, 0, -1.5], variable="t") for xp in (fh, np))
    assert (str(own), repr(own), own.order, len(own)) == (str(numpys), repr(numpys), 2, 2)
    assert own == own + 0 != own + 1


@cases("""
    [np.linalg.cond(a, p) for p in (None, 2, -2, 1, -1, np.inf, "fro", "nuc")]
    [np.linalg.cond(np.stack([a[0], a[0] * 0]), p) for p in (None, -2, 1)]
    np.linalg.cond(a[0, 0])
    np.linalg.cond(a[:, 1:], 1)
    (np.linalg.eigvalsh(a, "U"), np.linalg.eigh(a, UPLO="U")[0], abs(np.linalg.qr(a, "r")))
    (np.linalg.matrix_rank(a, 1.0), np.linalg.matrix_rank(a, [0.1, 2], True))
    np.linalg.matrix_rank(a, 1, rtol=1)
    np.linalg.pinv(a + a.mT.conj(), hermitian=True)
    np.linalg.multi_dot([a[0, 0], a[0, :, :2], a[1, :2], a[1], a[1, 0]])
    (np.linalg.multi_dot([a[0], a[1], a[0, :, :1]]), np.linalg.multi_dot([a, a]))
    np.linalg.multi_dot([a, a, a])
""")
@pytest.mark.parametrize("unit", [0, 1j])
def test_linear_algebra(expression, unit):
    real, imaginary = np.random.default_rng(2).normal(size=(2, 2, 3, 3))
    check(expression, tolerance=1e4, a=real + unit * imaginary)


def test_multi_dot_avoids_a_large_intermediate():
    column = fh.ones((1 << 20, 1))  # Its outer product would take 8 TiB.
    assert float(fh.linalg.multi_dot([column, column.T, column])[0, 0]) == 1 << 20


def test_equivalence_broadcasts():
    x = fh.ones((2, 2))
    assert [fh.array_equiv(x, other) for other in ([1, 1], [1, 2], [1, 1, 1])] == [
        True,
        False,
        False,
    ]


@cases("""
    np.sort(z)
    np.sort(z, 0)
    np.argsort(z, None, kind="stable")
    np.lexsort(z)
    z.max()
    z.min(1)
    z.max((1, 0), keepdims=True)
    z.argmax(0)
    z.argmin()
    z.argmin(-1, keepdims=True)
    z[:0].max(0)
    z[:0].argmax(1)
    np.where(z == z[1, 1], np.nan, z).argmin()
    np.sort(np.where(z == z[1, 1], np.nan, z))
""")
def test_complex_numbers_order_by_real_and_then_imaginary_part(expression):
    real, imaginary = np.random.default_rng(1).integers(3, size=(2, 4, 9))
    check(expression, z=real + 1j * imaginary)
