"""0-d arrays in the roles of NumPy's scalars, and NumPy's names for types and settings."""

import math
from collections import Counter

import numpy as np
import pytest

import farhand as fh
from conftest import total
from expressions import cases, check_effect

pytestmark = pytest.mark.usefixtures("session")


def test_a_0d_array_is_a_key_like_its_number():
    labels = fh.asarray([2, 0, 2])
    assert Counter(labels) == {2: 2, 0: 1}
    assert {2.0: "two"}[labels.max()] == "two"
    assert (math.trunc(labels.mean()), fh.isscalar(labels[0]), fh.isscalar(labels)) == (
        1,
        True,
        False,
    )


@cases("""
    x = x.sum(); x /= 4
    x = x[0]; x += 0.5
    y = x; x = x[0]; x *= y
    x = x.any(); x += 1
    x[0] += 1.5
    x = np.asarray(3); x /= 4
    x /= 2
    x = np.broadcast_to(x[0, ...], ()); x += 1
""")
def test_only_a_scalar_widens_under_an_operator_in_place(expression):
    check_effect(expression, np.array([1, 2, 3]))


@cases("""
    0.0 + x.sum()
    x.sum().astype(np.float32)
    x[1]
    x[x.argmax()]
    m[x.argmin(), 1]
    x @ x
    np.dot(x, x)
    np.inner(x, x)
    np.vdot(x, x)
    np.einsum("i,i", x, x)
    np.einsum("ii", m)
    m.trace()
    x.std()
    np.ptp(x)
    np.average(x, weights=x)
    np.median(x)
    np.percentile(x, 30)
    np.nanmean(x)
    np.nanmax(x)
    np.nanmedian(x)
    np.count_nonzero(x) * x[0]
    np.linalg.norm(m)
    np.linalg.norm(m, 2)
    np.linalg.det(m)
    np.linalg.slogdet(m)[1]
    np.add.reduce(x)
    np.subtract.reduce(x)
    np.trapezoid(x)
    np.interp(x[0], x, x)
    np.polyval(x, x[0])
    np.searchsorted(x, x[1])
    np.take(x, 1)
    np.clip(x[0], 0, 2)
    np.round(x[0], 1)
    np.sqrt(np.asarray(2.0))
    x.flat[1]
    np.zeros(())
    np.ones_like(x[0])
    np.full((), x[0])
    np.asarray(2.0)
    np.array(x[0])
    np.zeros(()).astype(np.float32)
    x[1, ...]
    x[:1].reshape(())
""")
def test_an_operator_in_place_replaces_a_scalar_and_changes_a_0d_array(expression):
    def effect(namespace):
        x, m = namespace.asarray([1.0, 2.0, 4.0]), namespace.asarray([[2.0, 1.0], [1.0, 3.0]])
        first = second = eval(expression, {"np": namespace, "x": x, "m": m})
        second += 1
        return namespace.isscalar(first), first is second, float(first), float(second)

    assert effect(fh) == pytest.approx(effect(np))


def test_an_integer_scalar_repeats_a_list():
    n = fh.asarray([1, 2]).sum()
    assert [0] * n == n * [0] == [0, 0, 0]
    assert (fh.asarray(3) * [1, 2]).tolist() == [3, 6]


@cases("""
    (x.item(4), x.item(-1), x.item(1, 0), x.T.item((2, 1)), x.tobytes(), x.T.tobytes("F"))
    (np.finfo("f4").tiny, np.finfo(x.dtype).resolution, np.finfo(complex).nmant)
    [np.issubdtype(np.intc, kind) for kind in (np.signedinteger, np.unsignedinteger, np.inexact)]
    [np.dtype(each) for each in (np.single, np.half, np.uint, np.ubyte, np.short, np.cdouble)]
    [np.can_cast("f8", "f4", rule) for rule in ("no", "safe", "same_kind")]
    (np.iscomplexobj(x), np.isrealobj(x), np.iterable(x), np.iterable(x.sum()))
    np.array2string(x / 7, precision=2, separator=", ")
    np.array2string(x.ravel(), threshold=2, edgeitems=1)
""")
def test_plain_answers_are_numpys(expression):
    x = np.arange(6.0).reshape(2, 3)
    assert eval(expression, {"np": fh, "x": fh.asarray(x)}) == eval(expression, {"np": np, "x": x})


def test_print_options_apply_and_a_summary_fetches_little(session):
    x = fh.arange(5000) / 3
    before = total(session, "bytes_to_clients")
    with fh.printoptions(precision=1, edgeitems=2, suppress=True):
        assert str(x) == fh.array2string(x) == str(np.arange(5000) / 3)
    assert not fh.iscomplexobj(x)
    assert total(session, "bytes_to_clients") - before < 100


def test_numpys_assertions_take_arrays():
    fh.testing.assert_allclose(fh.ones(2) / 3, [1 / 3] * 2)
    fh.testing.assert_array_equal(fh.ones(2), fh.ones(2))
    with pytest.raises(AssertionError):
        fh.testing.assert_array_equal(fh.ones(2), fh.zeros(2))
