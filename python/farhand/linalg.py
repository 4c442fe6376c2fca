"""The array API's linear algebra extension.

Factorizations run through LAPACK on the worker's CPU, in double precision. A matrix that cannot
be factored raises numpy.linalg.LinAlgError where the result is read.
"""

import math
import operator
from typing import Literal, NamedTuple

from numpy.linalg import LinAlgError

from . import _reductions
from ._core import Array, apply, apply_many, copy
from ._creation import cast, eye
from ._dtypes import finfo
from ._elementwise import conj
from ._operands import as_array
from ._products import cross, matmul, outer, tensordot, vecdot
from ._reductions import narrowed, widened
from ._types import ArrayLike, DTypeLike, Ints
from ._views import as_matrices, broadcast_to, diagonal, expand_dims, matrix_transpose

__all__ = [
    "LinAlgError",
    "cholesky",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def cholesky(x: ArrayLike, /, *, upper: bool = False) -> Array:
    """The triangular factor of each positive definite matrix."""
    return apply("cholesky", x, upper=bool(upper))


def det(x: ArrayLike, /) -> Array:
    """The determinant of each matrix."""
    return apply("det", x)


def slogdet(x: ArrayLike, /) -> SlogdetResult:
    """Each determinant's sign, and the logarithm of its magnitude."""
    return SlogdetResult(*apply_many("slogdet", x))


def inv(x: ArrayLike, /) -> Array:
    """The inverse of each matrix."""
    return apply("inv", x)


def eig(x: ArrayLike, /) -> EigResult:
    """The eigenvalues, and the eigenvectors as columns. Both are complex."""
    return EigResult(*apply_many("eig", x))


def eigvals(x: ArrayLike, /) -> Array:
    """The eigenvalues, which are complex and in no order."""
    return apply("eigvals", x)


def eigh(x: ArrayLike, /) -> EigResult:
    """The rising eigenvalues and the eigenvectors of Hermitian matrices, from the lower half."""
    return EigResult(*apply_many("eigh", x))


def eigvalsh(x: ArrayLike, /) -> Array:
    """The eigenvalues of eigh()."""
    return apply("eigvalsh", x)


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in falling order."""
    return apply("svdvals", x)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The x for which x1 @ x == x2, which is a vector or matrices."""
    return apply("solve", x1, x2)


def qr(x: ArrayLike, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """An orthonormal Q and an upper triangular R. If "complete", Q is square."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f'mode must be "reduced" or "complete", not {mode!r}')
    return QRResult(*apply_many("qr", x, full=mode == "complete"))


def svd(x: ArrayLike, /, *, full_matrices: bool = True) -> SVDResult:
    """The singular value decomposition. With `full_matrices`, U and Vh are square."""
    return SVDResult(*apply_many("svd", x, full=bool(full_matrices)))


def _significant(values: Array, x: Array, rtol: ArrayLike | None) -> Array:
    """Which singular values are above `rtol` times the largest."""
    rtol = max(x.shape[-2:]) * finfo(values).eps if rtol is None else rtol
    tolerance = rtol if isinstance(rtol, float | int) else expand_dims(rtol, -1)
    return values > values[..., :1] * tolerance


def matrix_rank(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Array:
    """How many singular values are above `rtol` times the largest."""
    x = as_array(x)
    return _reductions.sum(_significant(svdvals(x), x, rtol), axis=-1)


def pinv(x: ArrayLike, /, *, rtol: ArrayLike | None = None) -> Array:
    """The pseudo-inverse, from the singular values that matrix_rank() counts."""
    x = as_array(x)
    u, values, vh = svd(x, full_matrices=False)
    inverses = apply("where", _significant(values, x, rtol), 1 / values, 0)
    return conj((u * inverses[..., None, :]) @ vh).mT


def matrix_power(x: ArrayLike, n: int, /) -> Array:
    """Each square matrix to an integer power."""
    x, n = as_array(x), operator.index(n)
    if x.ndim < 2 or x.shape[-2] != x.shape[-1]:
        raise LinAlgError(f"shape {x.shape} is not that of square matrices")
    if n == 0:
        return copy(broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape))
    power = base = inv(x) if n < 0 else copy(x)
    for bit in f"{abs(n):b}"[1:]:
        power = power @ power @ base if bit == "1" else power @ power
    return power


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: DTypeLike | None = None) -> Array:
    """The sum of each matrix's diagonal."""
    return _reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def _largest(sizes: Array, axis: Ints | None, keepdims: bool) -> Array:
    """0 where there are none."""
    return (_reductions.max if sizes.size else _reductions.sum)(sizes, axis=axis, keepdims=keepdims)


def vector_norm(
    x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False, ord: float = 2
) -> Array:
    """The `ord`-norm over some axes, or all."""
    x, ord = as_array(x), float(ord)
    sizes = abs(widened(x))
    if ord == math.inf:
        norm = _largest(sizes, axis, keepdims)
    elif ord == -math.inf:
        norm = _reductions.min(sizes, axis=axis, keepdims=keepdims)
    elif ord == 0:
        norm = cast(_reductions.count_nonzero(x, axis=axis, keepdims=keepdims), sizes.dtype)
    elif ord == 2:
        norm = apply("sqrt", _reductions.sum(sizes**2, axis=axis, keepdims=keepdims))
    else:
        norm = _reductions.sum(sizes**ord, axis=axis, keepdims=keepdims) ** (1 / ord)
    return narrowed(norm, x)


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """Each matrix's norm: "fro", "nuc", or 1, 2 or infinity with either sign."""
    x = as_matrices(x)
    if ord is None or ord == "fro":
        norm = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norm = _reductions.sum(svdvals(x), axis=-1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        sizes = (
            svdvals(x) if abs(ord) == 2 else vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1)
        )
        norm = vector_norm(sizes, axis=-1, ord=math.copysign(math.inf, ord))
    else:
        raise ValueError(f"{ord!r} is not the order of a matrix norm")
    return norm[..., None, None] if keepdims else norm
