import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import farhand as fh
from conftest import assert_agrees, assert_same

pytestmark = pytest.mark.usefixtures("session")


@st.composite
def matrices(draw, square=False):
    rows = draw(st.integers(0, 4))
    shape = (
        *draw(st.sampled_from([(), (2,), (0,)])),
        rows,
        rows if square else draw(st.integers(0, 4)),
    )
    dtype = np.dtype(draw(st.sampled_from(["f4", "f8", "c8", "c16"])))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    x = random.normal(size=shape) + (1j * random.normal(size=shape) if dtype.kind == "c" else 0)
    return (x + 5 * np.eye(*shape[-2:])).astype(dtype)


def gram(xp, x):
    return x @ xp.conj(x).mT


OF_SQUARES = {
    "cholesky": lambda xp, x: (
        xp.linalg.cholesky(gram(xp, x)),
        xp.linalg.cholesky(gram(xp, x), upper=True),
    ),
    "det": lambda xp, x: (xp.linalg.det(x), *xp.linalg.slogdet(x)),
    "solve": lambda xp, x: (
        xp.linalg.inv(x.mT),
        xp.linalg.solve(x, x.mT),
        xp.linalg.solve(x, xp.ones(x.shape[-1])),
    ),
    "eigvalsh": lambda xp, x: xp.linalg.eigvalsh(x),
    "matrix_power": lambda xp, x: tuple(xp.linalg.matrix_power(x / 5, n) for n in (-2, 0, 1, 5)),
}
OF_ANY = {
    "qr": lambda xp, x: (*xp.linalg.qr(x), *xp.linalg.qr(x, mode="complete")),
    "svdvals": lambda xp, x: xp.linalg.svdvals(x),
    "pinv": lambda xp, x: xp.linalg.pinv(x),
    "trace": lambda xp, x: (xp.linalg.trace(x, offset=1), xp.linalg.diagonal(x, offset=-1)),
    "matrix_norm": lambda xp, x: tuple(
        xp.linalg.matrix_norm(x, ord=o) for o in ("fro", "nuc", 1, 2, np.inf)
    ),
    "vector_norm": lambda xp, x: tuple(
        xp.linalg.vector_norm(x, axis=-1, ord=o) for o in (0, 1, 2, 3, np.inf)
    ),
}


@pytest.mark.parametrize("name", OF_SQUARES | OF_ANY)
@settings(max_examples=30)
@given(st.data())
def test_agrees_with_numpy(name, data):
    x = data.draw(matrices(square=name in OF_SQUARES))
    assert_agrees((OF_SQUARES | OF_ANY)[name], x, tolerance=200)


@settings(max_examples=40)
@given(matrices(), st.booleans())
def test_svd_multiplies_out(x, full):
    u, s, vh = fh.linalg.svd(fh.asarray(x), full_matrices=full)
    assert [u.shape, s.shape, vh.shape] == [each.shape for each in np.linalg.svd(x, full)]
    k = s.shape[-1]
    assert_same(u[..., :k] * s[..., None, :] @ vh[..., :k, :], x, 200)
    assert_same(
        gram(fh, vh),
        np.zeros_like(x, shape=gram(np, np.asarray(vh)).shape)
        + np.eye(vh.shape[-2], dtype=x.dtype),
        200,
    )


@settings(max_examples=40)
@given(matrices(square=True))
def test_eigenvectors_are_scaled_by_their_values(host):
    x = fh.asarray(host)
    for matrix, (values, vectors) in [
        (x, fh.linalg.eig(x)),
        (x + fh.conj(x).mT, fh.linalg.eigh(x + fh.conj(x).mT)),
    ]:
        assert_same(matrix @ vectors, np.asarray(vectors * values[..., None, :]), 200)
        assert_same(
            fh.linalg.vector_norm(vectors, axis=-2), np.ones(values.shape, host.real.dtype), 200
        )
    assert_same(fh.sum(fh.linalg.eigvals(x), axis=-1), np.linalg.trace(host) + np.complex64(0), 200)


def test_the_rest():
    a, b = np.array([[1, 2, 3], [2, 4, 6]]), np.array([0, 1, 5])
    assert_agrees(
        lambda xp, a, b: (xp.linalg.cross(a, b), xp.linalg.outer(b, b), xp.linalg.matrix_rank(a)),
        a,
        b,
    )


@pytest.mark.parametrize(
    ("function", "matrix", "cause"),
    [
        (fh.linalg.inv, [[1, 2], [2, 4]], "singular"),
        (fh.linalg.cholesky, [[1, 2], [2, 1]], "not positive definite"),
        (fh.linalg.svdvals, [[np.nan]], "NaN"),
        (fh.linalg.eigvals, [[np.inf]], "infinity"),
    ],
)
def test_a_bad_matrix_shows_at_the_read(function, matrix, cause):
    result = function(fh.asarray(matrix)) + 1
    with pytest.raises(np.linalg.LinAlgError, match=cause):
        result.wait()


def test_a_bad_shape_shows_at_the_call():
    with pytest.raises(np.linalg.LinAlgError, match="square"):
        fh.linalg.det(fh.ones((2, 3)))
    with pytest.raises(ValueError, match="above the limit"):
        fh.linalg.svd(fh.ones((20_000, 1)))
