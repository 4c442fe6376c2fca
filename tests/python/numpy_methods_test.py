"""The methods of arrays and ufuncs, and what NumPy's own functions make of an array."""

import pickle

import numpy as np
import pytest

import farhand as fh
from conftest import assert_agrees, assert_same, total

pytestmark = pytest.mark.usefixtures("session")

X = np.array([[3.5, -1.25, 2.0], [0.0, 7.0, -4.5]])


def calls(text):
    return pytest.mark.parametrize("call", [call.strip() for call in text.split(";")])


@calls("""
    all(0); any(1); argmax(1); argmin(); argsort(0); astype("i4"); clip(0, 3); conj(); copy();
    cumprod(1); cumsum(); diagonal(1); dot([1, 2, 3]); flatten("F"); imag; max(0); mean(1);
    min(); nonzero(); prod(0); ravel(); real; repeat(2, 1); reshape(3, 2); reshape((-1,));
    reshape(4); reshape(); round(1); squeeze(); std(0, ddof=1); sum(1, keepdims=True);
    swapaxes(0, 1); take([2, 0], 1); trace(); transpose(); transpose(1, 0); transpose((0, 1));
    transpose(0); var()
""")
def test_methods(call):
    assert_agrees(lambda _, x: eval(f"x.{call}", {"x": x}), X, tolerance=4)


def test_sizes():
    x = fh.ones((2, 3), fh.float32)
    assert (x.itemsize, x.nbytes, fh.shape(x), fh.ndim(x), fh.size(x, 1)) == (4, 24, (2, 3), 2, 3)
    assert isinstance(x, fh.ndarray)


@pytest.mark.parametrize(
    "statement",
    [
        "x.sort()",
        "x.T.sort(1)",
        "x[1].fill(9)",
        "x.ravel()[0] = 9",
        "x.T.ravel()[0] = 9",
        "x[0, ::2].ravel()[0] = 9",
        "x.flatten()[0] = 9",
        "x.copy()[0] = 9",
        "np.array(x)[0] = 9",
        "x.reshape(3, 2).swapaxes(0, 1)[0] = 9",
        "np.split(x, 2)[1][:] = 9",
        "np.fill_diagonal(x, [8, 9])",
        "np.put_along_axis(x, x.argmax(1)[:, None], 9, 1)",
        "np.add(x, 1, out=x)",
        "np.einsum('ij->ji', x)[0] = 9",
        "x.real[0] = 9",
        "np.negative(x[0], x)",
        "np.divide(1, x, out=x, where=x > 0)",
        "np.multiply(x, 1j, out=x)",
        "np.add(x, 1, out=x[0])",
        "np.sum(x, 0, out=x[1])",
        "np.sum(x, out=x[1])",
        "np.clip(x, 0, 1, out=x)",
        "np.nan_to_num(np.log(x, out=x), copy=False)",
    ],
)
def test_what_writes_and_what_copies(statement):
    def run(namespace, x):
        x = x.copy()
        exec(statement, {"np": namespace, "x": x})
        return x

    assert_agrees(run, X, tolerance=4)


def test_a_write_that_would_be_lost_is_refused():
    z = fh.asarray([[1j, 2], [3, 4]])
    for part in (z.real, z.imag, fh.einsum("ii->i", z)):
        with pytest.raises(ValueError, match="read-only"):
            part[0] = 5
    with pytest.raises(TypeError, match="cannot accumulate"):
        fh.add.at(fh.zeros(1, int), [0, 0], 0.5)


def test_numpy_can_mix_an_array_with_another_librarys():
    class Quantity(np.ndarray):
        def __array_function__(self, *args):
            return super().__array_function__(*args)

    joined = np.concatenate([X.view(Quantity), fh.asarray(X)])
    np.testing.assert_array_equal(joined, np.vstack([X, X]))


def test_ufuncs_return_their_out_and_pickle_by_name():
    out = fh.zeros(2)
    assert fh.add(1, fh.ones(2), out=(out,)) is out
    assert_same(fh.sqrt(fh.asarray([4, -1]), where=fh.asarray([True, False])), [2.0, 0.0])
    assert_same(fh.add(fh.ones(1, fh.int8), 127, dtype=fh.int16), np.array([128], np.int16))
    assert pickle.loads(pickle.dumps(fh.add)) is fh.add
    with pytest.raises(TypeError, match="out must be a Farhand array"):
        fh.add(out, 1, out=np.zeros(2))


@calls("""
    all(x); amax(x); any(x); argmax(x); argsort(x); around(x); clip(x, 0, 1); copy(x); cumsum(x);
    cumulative_sum(x, axis=0); diagonal(x); imag(x); mean(a=x); median(x); min(x, 0);
    moveaxis(x, 0, 1); nanmax(x); nonzero(x)[0]; prod(x); ptp(x); ravel(x); real(x);
    repeat(x, 2); reshape(x, -1); round(x); searchsorted(x[0], 1); sort(x); squeeze(x); std(x);
    sum(x); swapaxes(x, 0, 1); take(x, 0); trace(x); transpose(x); var(x); concatenate([x, x]);
    matrix_transpose(x); linalg.norm(x); split(x, 2)[0]
""")
def test_numpys_own_functions_give_its_own_types(call):
    actual, expected = (eval(f"np.{call}", {"np": np, "x": x}) for x in (fh.asarray(X), X))
    assert type(actual) is type(expected)
    np.testing.assert_array_equal(actual, expected)


def test_numpy_reads_a_shape_without_fetching(session):
    x = fh.asarray(X)
    before = total(session, "bytes_to_clients")
    assert (np.shape(x), np.ndim(x), np.size(x)) == ((2, 3), 2, 6)
    assert total(session, "bytes_to_clients") == before
