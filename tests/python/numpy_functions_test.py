"""NumPy's own functions and arguments, against NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import farhand as fh
from conftest import assert_agrees, total
from expressions import cases, check
from small_arrays import AXES, AXIS, small

pytestmark = [
    pytest.mark.usefixtures("session"),
    pytest.mark.filterwarnings("ignore::RuntimeWarning"),
]

NUMBERS = ["i4", "i8", "f4", "f8"]
FILLED = hnp.array_shapes(min_dims=1, max_dims=3, min_side=1, max_side=4)
VECTORS = small(NUMBERS, hnp.array_shapes(max_dims=1, min_side=1, max_side=7))
few = settings(max_examples=40)


@st.composite
def with_nans(draw):
    x = draw(small(["f4", "f8"], FILLED))
    x[draw(hnp.arrays(bool, x.shape))] = np.nan
    return x


@cases("""
    np.array(x, np.float64, ndmin=2)
    np.transpose(x)
    np.swapaxes(x, 0, axis)
    np.ravel(x.T)
    np.ravel(x, "F")
    np.reshape(x, (2, -1), order="F")
    np.squeeze(x)
    (np.flipud(x), np.flip(x, axis))
    np.fliplr(x)
    (np.roll(x, 1, axis), np.repeat(x, 2, axis), np.stack([x, x], axis))
    np.concatenate([x, x], axis)
    (np.cumsum(x), np.cumprod(x, axis))
    np.diff(x, 1, axis)
    (np.sort(x, None), np.argsort(x, axis, "stable"))
    (np.where(x), np.argwhere(x), np.flatnonzero(x))[axis % 3]
    np.unique(x, True, True, True)
    (np.atleast_2d(x), np.atleast_3d(x))
    (np.vstack([x, x]), np.hstack([x, x]), np.dstack([x, x]), np.column_stack([x, x]))
    (np.append(x, x), np.append(x, x, axis))
    np.array_split(x, 3, axis)
    np.split(x, 2, axis)
    np.split(x, [1, -1, 9], axis)
    np.hsplit(x, [1])
    np.vsplit(x, [1])
    np.dsplit(x, [1])
    np.pad(x, (1, 2), constant_values=(7, 8))
    np.diag(x, axis)
    (np.diagonal(x, axis), np.trace(x, axis, -1, 0))
    (np.round(x / 3, 2), np.round(x * 17, -1), np.rint(x))
    np.clip(x, a_min=0, a_max=1)
    (np.exp2(x), np.deg2rad(x), np.degrees(x), np.angle(x + 1j), np.angle(x, deg=True))
    (np.absolute(x), np.power(x, 2), np.mod(x, 2), np.arctan(x), np.true_divide(x, 2))
    (np.digitize(x, [0, 1, 1]), np.digitize(x, [2, 0], True), np.digitize(x, [1]))
    np.isclose(x, x * 1.00001)
    np.interp(x / 2, [-0.25, 0, 0.75], [3, 1, 2], right=9)
    np.trapezoid(x, axis=axis, dx=0.5)
    np.bincount(x.ravel() + 1, minlength=3)
    np.bincount(x.astype(int).ravel() + 1, x.ravel()) if x.size else x
    np.bincount(x.astype(int))
    (*np.histogram(x, 3), *np.histogram(x, 2, (0, 1), weights=x))
    np.histogram(x, [-3, 0, 0.5, 1], density=True)
    np.histogram(x, [1, 0])
    (np.fabs(x), np.sinc(x), np.fmax(x, np.log(x)), np.fmin(1, np.log(x)), np.fmax(x, 1))
    (np.union1d(x, [5, 0]), np.intersect1d(x, x + 1), np.setdiff1d(x, [0, 7]))
    np.select([x > 1, x >= 0], [x, -x], 7)
    (np.delete(x, slice(None, None, 2)), np.delete(x, [0, 0], axis))
    np.rot90(x, axis) if x.ndim > 1 else x
    np.lexsort([x.ravel() % 2, x.ravel() > 0])
    np.unravel_index(x.astype(int) + 1, (2, 2))
    (np.polyval([2, 0.5, 1], x), np.vander(x.ravel(), 3), np.vander(x.ravel(), 2, True))
""")
@few
@given(x=small(NUMBERS), axis=AXIS)
def test_functions_of_one_array(expression, x, axis):
    check(expression, x=x, axis=axis)


@cases("""
    (np.sum(x, axes, None, None, True), np.prod(x, axes), np.mean(x, axes, np.float64))
    (np.sum(x, axes, where=x > 0, initial=2), np.prod(x, axes, where=x > 0, initial=2))
    (np.max(x, axes, initial=1), np.min(x, axes, initial=9, where=x > 0, keepdims=True))
    np.max(x, where=x > 0)
    (np.any(x, axes, where=x < 2), np.all(x, axes, where=x < 2), np.count_nonzero(x, axes))
    np.mean(x, axes, where=x > 0)
    (np.var(x, axes, ddof=0.5), np.std(x, axes, where=x > 0))
    np.ptp(x, axes)
    np.median(x, axes, keepdims=True)
    np.percentile(x, 30, axes)
    np.quantile(x, [[0, 0.3], [0.5, 1]], axes, keepdims=True)
    [np.quantile(x, 0.4, axes, method=m) for m in ("lower", "higher", "nearest", "midpoint")]
    np.quantile(x, 1.5)
    np.average(x, axes, returned=True)
    np.average(x, axes, x + 2, True, keepdims=True)
    np.average(x, -1, np.arange(1, x.shape[-1] + 1))
    (np.add.reduce(x, axes, keepdims=True), np.maximum.reduce(x, axes, initial=1))
    (np.logical_and.reduce(x, axes), np.logical_xor.reduce(x, axes))
    np.logaddexp.reduce(x * 1.0, axes)
    np.bitwise_xor.reduce(x, axes)
    np.subtract.reduce(x, axes)
    np.linalg.norm(x, None, axes if axes != () else 0, True)
    (np.linalg.norm(x, 1), np.linalg.norm(x, np.inf))
""")
@few
@given(x=small(NUMBERS, FILLED), axes=AXES)
def test_reductions(expression, x, axes):
    check(expression, x=x, axes=axes)


@cases("""
    [f.accumulate(x, axis) for f in (np.add, np.maximum, np.logical_or, np.subtract)]
    [np.pad(x, (5, 2), mode) for mode in ("edge", "wrap", "reflect", "symmetric")]
    np.gradient(x, axis=axis)
    np.gradient(x, 0.5, edge_order=2)
    np.gradient(np.pad(x, 1), np.arange(x.shape[axis] + 2) ** 2, axis=axis, edge_order=1 + axis % 2)
    (np.cov(x, x**2), np.cov(x, rowvar=False, ddof=0), np.cov(x, bias=True))
    np.corrcoef(x)
    np.take(np.partition(x, 1, axis), 1, axis)
    np.take(np.take_along_axis(x, np.argpartition(x, -1, axis), axis), -1, axis)
    np.polyfit(np.arange(x.size + 2), np.pad(x.ravel(), 1), 1)
""")
@few
@given(x=small(NUMBERS, FILLED), axis=AXIS)
def test_functions_along_an_axis(expression, x, axis):
    check(expression, x=x, axis=axis)


@cases("""
    [f(x, axis) for f in (np.nansum, np.nanprod, np.nanmax, np.nanmin, np.nanmean, np.nanvar)]
    (np.nancumsum(x, axis), np.nancumprod(x, axis), np.nanstd(x, axis, ddof=1, keepdims=True))
    (np.nanargmax(x, axis), np.nanargmin(x, axis))
    (np.median(x, axis), np.nanmedian(x, axis))
    (np.percentile(x, 25.0, axis), np.nanpercentile(x, 25.0, axis))
    (np.nan_to_num(1 / x), np.nan_to_num(x, nan=5, posinf=6))
    (np.isclose(1 / x, 1 / x), np.isclose(1 / x, 1 / x, equal_nan=True))
    (np.unique(x, return_counts=True), np.unique(x, equal_nan=False))[axis is None]
""")
@few
@given(x=with_nans(), axis=st.none() | AXIS)
def test_nans(expression, x, axis):
    check(expression, x=x, axis=axis)


@cases("""
    np.dot(x, y)
    np.inner(x, y)
    np.vdot(x, y)
    (np.outer(x, y), np.kron(x, y), np.subtract.outer(x, y))
    np.einsum("...i,...i", x, y)
    np.einsum("i...,...j->j...i", x, y)
""")
@few
@given(x=small([*NUMBERS, "c16"]), y=small(NUMBERS))
def test_products(expression, x, y):
    check(expression, x=x, y=y)


@pytest.mark.parametrize("name", ["convolve", "correlate"])
@given(x=VECTORS, y=VECTORS, mode=st.sampled_from(["full", "same", "valid"]))
def test_convolutions(name, x, y, mode):
    check(f"np.{name}(x, y + 1j * (len(x) == 2), mode)", x=x, y=y, mode=mode)


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "maximum", "fmin"])
@few
@given(x=small(NUMBERS, FILLED), indices=st.lists(st.integers(-1, 0), max_size=9))
def test_at_counts_an_index_as_often_as_it_occurs(name, x, indices):
    def run(namespace, x):
        x, operands = x.copy(), np.arange(len(indices)) % 3 + 1
        getattr(namespace, name).at(x.T, (..., np.array(indices, int)), operands)
        return x

    assert_agrees(run, x)


def test_a_long_convolution_keeps_a_nan_local():
    x = np.arange(30_000.0) % 7
    x[20_000] = np.nan
    check("np.convolve(x, y)", x=x, y=np.arange(100.0))


@st.composite
def contractions(draw):
    sizes = dict(
        zip("abcD", draw(st.lists(st.integers(0, 3), min_size=4, max_size=4)), strict=True)
    )
    inputs = draw(st.lists(st.text("abcD", max_size=3), min_size=1, max_size=3))
    output = draw(st.none() | st.permutations(sorted(set("".join(inputs)))).map("".join))
    subscripts = ", ".join(inputs) + ("" if output is None else "->" + output[1:])
    shapes = (st.just(tuple(sizes[label] for label in labels)) for labels in inputs)
    return subscripts, [draw(small(NUMBERS, shape)) for shape in shapes]


@given(contractions())
def test_einsum(contraction):
    subscripts, operands = contraction
    assert_agrees(lambda xp, *arrays: xp.einsum(subscripts, *arrays), *operands)


@pytest.mark.parametrize("subscripts", ["ij->k", "ij->ii", "i", "ij,j", "i.j", "ii", "...->i"])
def test_einsum_refuses_bad_subscripts(subscripts):
    with pytest.raises(ValueError):
        fh.einsum(subscripts, fh.ones((2, 3)))


@pytest.mark.parametrize("shape", [(6, 3), (3, 3), (2, 4)])
@pytest.mark.parametrize("columns", [(), (2,)])
@pytest.mark.parametrize("deficient", [False, True])
def test_lstsq(shape, columns, deficient):
    random = np.random.default_rng(0)
    a, b = random.normal(size=shape), random.normal(size=(shape[0], *columns))
    a[:, 0] *= not deficient
    check("np.linalg.lstsq(a, b)", tolerance=1e4, a=a, b=b)


@cases("""
    (np.zeros(2, np.int8), np.full(2, 3, np.float32), np.eye(2, 3, 1, int), np.identity(2))
    (np.arange(0, 4, 1, np.float32), np.linspace(0, 1), np.logspace(0, 2, 3))
    np.triu(np.ones((2, 2)), 1)
    (np.indices((2, 3)), np.fromfunction(lambda i, j: i - j, (2, 3)), np.tri(2, 3, 1))
    (np.mgrid[1:3], np.mgrid[:2, 0:1:3j], *np.ogrid[:2, 0:1:0.25], *np.ix_([1, 0], [True, False]))
    (*np.triu_indices(3, 1), *np.tril_indices(2, 0, 3), np.cross([1, 2, 3], [0, 1, 5]))
    [f(n) for f in (np.hanning, np.hamming, np.blackman) for n in (0, 1, 6)]
""")
def test_creation(expression):
    check(expression)


@cases("""
    np.linalg.lstsq(np.vander(years, 2).astype("f4"), 2 * years + 1)[::2]
    (np.greater(years, 2001, dtype=bool), np.isnan(odd, dtype=bool), np.add(1, years, dtype="f8"))
    np.add(years, 1, dtype=int)
    (np.convolve(odd, np.ones(9)), np.convolve(years, [np.inf, 1], "same"))
    np.sum(np.full(2, 6e4, "f2"), out=np.zeros((), "f4"))
    np.cumsum(np.full(2, 6e4, "f2"), out=np.zeros(2, "f4"))
    np.histogram(np.arange(101, dtype="f4") / 10 + 3, 50)
    np.select([years > 2005, years > 2002], [years, 0.5])
    np.median(np.array([1.7e308]))
    np.interp([0.5, 1.5, np.nan], [0, 1, 2], [-np.inf, 0, np.inf])
    np.gradient(odd, np.arange(5.0))
    np.pad(np.arange(2), 1, constant_values=np.nan)
    (np.delete(years, (0, 1)), np.eye(2)[np.ix_([], [1])])
    (np.linspace(start=0, stop=1), np.tile(odd, reps=2), years.astype(dtype=int))
    (np.linalg.svd(np.eye(2), compute_uv=False), np.linalg.pinv(np.diag([1, 0.1]), rcond=0.5))
""")
def test_edge_cases(expression):
    years, odd = np.arange(2000, 2020, dtype="f4"), np.array([1, 2, np.nan, 4, 5])
    check(expression, years=years, odd=odd)


@cases("""
    np.digitize(x, [1, 2])
    np.trapezoid(x, [1, 2, 3])
    np.interp(1.5, x, x)
    np.polyval(x, 2)
    np.einsum("i,i", [1, 2, 3], x)
    np.vstack([[1, 2, 3], x])
    np.cov([1, 2, 3], x)
    np.kron([1, 2], x)
    np.add.outer([1, 2], x)
    np.convolve([1, 2, 3, 4], x)
""")
def test_plain_operands_go_to_the_arrays_device(expression, session):
    x = fh.arange(3.0, device=session.devices[-1])
    assert eval(expression, {"np": fh, "x": x}).device == x.device


def test_whole_arrays_compare_to_a_bool():
    x = fh.asarray([1.0, np.nan])
    assert fh.allclose(x[:1], 1 + 1e-9) is True
    assert (fh.allclose(x, x), fh.allclose(x, x, equal_nan=True)) == (False, True)
    assert (fh.array_equal(x, x), fh.array_equal(x, x, equal_nan=True)) == (False, True)
    assert not fh.array_equal(x[:1], 1.0)


def test_a_program_in_plain_numpy_fetches_nothing(session):
    def program(np, x):
        centres = x[:3].copy()
        for _ in range(3):
            labels = np.linalg.norm(x[:, None] - centres, axis=2).argmin(1)
            members = labels[:, None] == np.arange(3)
            centres = np.einsum("nk,nd->kd", members, x) / members.sum(0).reshape(-1, 1)
        spread = np.percentile(x - centres[labels], [5, 95], axis=0)
        return np.vstack([centres, spread, np.nanmedian(x, 0), np.cov(x.T)]).round(6)

    x = np.random.default_rng(0).normal(size=(500, 2))
    before = total(session, "bytes_to_clients")
    result = program(fh, fh.asarray(x)).wait()
    assert total(session, "bytes_to_clients") == before
    np.testing.assert_allclose(np.asarray(result), program(np, x), atol=2e-6)


def test_a_missing_name_says_how_to_go_on():
    with pytest.raises(AttributeError, match=r"numpy\.savetxt, fetch its inputs"):
        fh.savetxt  # noqa: B018
    with pytest.raises(AttributeError, match=r"no attribute 'nonsense'$"):
        fh.nonsense  # noqa: B018


def test_the_table_of_missing_names_is_current():
    page = runpy.run_path("tools/numpy_gaps.py")["page"]
    assert Path("docs/numpy_gaps.md").read_text() == page() + "\n"
