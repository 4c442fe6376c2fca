"""The array API's linear algebra extension, with NumPy's norm(), lstsq() and others.

Factorizations run through LAPACK on the worker's CPU, in double precision. A matrix that cannot
be factored raises numpy.linalg.LinAlgError where the result is read.
"""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple, overload

from numpy.linalg import LinAlgError

from . import _reductions
from ._axes import some_axes
from ._core import Array, apply, apply_many, copy
from ._creation import cast, eye, tril, triu
from ._dtypes import finfo, float64, int32, int64, result_type
from ._elementwise import conj
from ._matrices import dot
from ._operands import as_array, as_arrays
from ._out import exactly_into
from ._products import cross, matmul, outer, tensordot, vecdot
from ._reductions import narrowed, widened
from ._types import ArrayLike, DTypeLike, Ints
from ._views import as_matrices, broadcast_to, diagonal, expand_dims, matrix_transpose, moveaxis

__all__ = [
    "LinAlgError",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "inv",
    "lstsq",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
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


def _as_lower(x: ArrayLike, half: str) -> ArrayLike:
    if half.upper() not in ("L", "U"):
        raise ValueError(f'UPLO must be "L" or "U", not {half!r}')
    return x if half.upper() == "L" else conj(matrix_transpose(x))


def eigh(x: ArrayLike, /, UPLO: Literal["L", "U"] = "L") -> EigResult:
    """The rising eigenvalues and the eigenvectors of Hermitian matrices, from one half of each."""
    return EigResult(*apply_many("eigh", _as_lower(x, UPLO)))


def eigvalsh(x: ArrayLike, /, UPLO: Literal["L", "U"] = "L") -> Array:
    """The eigenvalues of eigh()."""
    return apply("eigvalsh", _as_lower(x, UPLO))


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values, in falling order."""
    return apply("svdvals", x)


def solve(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The x for which x1 @ x == x2, which is a vector or matrices."""
    return apply("solve", x1, x2)


@overload
def qr(x: ArrayLike, /, mode: Literal["reduced", "complete"] = "reduced") -> QRResult: ...
@overload
def qr(x: ArrayLike, /, mode: Literal["r"]) -> Array: ...
def qr(x: ArrayLike, /, mode: str = "reduced") -> QRResult | Array:
    """An orthonormal Q and an upper triangular R. If "complete", Q is square. "r" gives only R."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f'mode must be "reduced", "complete" or "r", not {mode!r}')
    factors = QRResult(*apply_many("qr", x, full=mode == "complete"))
    return factors.R if mode == "r" else factors


@overload
def svd(x: ArrayLike, /, full_matrices: bool = True) -> SVDResult: ...
@overload
def svd(x: ArrayLike, /, full_matrices: bool = True, *, compute_uv: bool) -> SVDResult | Array: ...
def svd(x: ArrayLike, /, full_matrices: bool = True, compute_uv: bool = True) -> SVDResult | Array:
    """The singular value decomposition. With `full_matrices`, U and Vh are square."""
    if not compute_uv:
        return svdvals(x)
    return SVDResult(*apply_many("svd", x, full=bool(full_matrices)))


def _significant(values: Array, x: Array, rtol: ArrayLike | None) -> Array:
    """Which singular values are above `rtol` times the largest."""
    rtol = max(x.shape[-2:]) * finfo(values).eps if rtol is None else rtol
    tolerance = rtol if isinstance(rtol, float | int) else expand_dims(rtol, -1)
    return values > values[..., :1] * tolerance


def _from_lower_half(x: Array) -> Array:
    below = tril(x, -1)
    return below + conj(below).mT + triu(tril(x.real))


def matrix_rank(
    x: ArrayLike,
    /,
    tol: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """How many singular values are above `tol`, or else above `rtol` times the largest."""
    x = as_array(x)
    if tol is not None and rtol is not None:
        raise ValueError("give either tol or rtol, not both")
    if x.ndim < 2:
        return cast(_reductions.any(x), int64)
    values = svdvals(_from_lower_half(x) if hermitian else x)
    counted = _significant(values, x, rtol) if tol is None else values > expand_dims(tol, -1)
    return _reductions.sum(counted, axis=-1)


def cond(x: ArrayLike, p: float | Literal["fro", "nuc"] | None = None) -> Array:
    """Each matrix's `p`-norm times that of its inverse, by default in the 2-norm."""
    x = as_array(x)
    if x.ndim < 2 or 0 in x.shape[-2:]:
        raise LinAlgError(f"shape {x.shape} has no condition number")
    if p is None or p in (2, -2):
        values = svdvals(x)
        largest, smallest = values[..., 0], values[..., -1]
        ratios = smallest / largest if p == -2 else largest / smallest
        return apply("where", largest == 0, math.inf, ratios)
    # inv() would fail for all the matrices if one were singular.
    singular = slogdet(x).sign == 0
    spare = eye(x.shape[-1], dtype=x.dtype, device=x.device)
    inverses = inv(apply("where", singular[..., None, None], spare, x))
    return apply("where", singular, math.inf, matrix_norm(x, ord=p) * matrix_norm(inverses, ord=p))


def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """The product of matrices, grouped to take the least work. The two ends may be vectors."""
    factors = as_arrays(*arrays)
    if len(factors) < 2:
        raise ValueError("multi_dot takes two arrays or more")
    if len(factors) == 2:
        return dot(factors[0], factors[1], out)
    first, *middle, last = factors
    if {first.ndim, last.ndim} - {1, 2} or any(each.ndim != 2 for each in middle):
        raise LinAlgError(f"shapes {[each.shape for each in factors]} are not those of matrices")
    sizes = [math.prod(first.shape[:-1]), *map(len, factors[1:]), math.prod(last.shape[1:])]

    @functools.cache
    def plan(start: int, stop: int) -> tuple[int, int]:
        """The least multiplications for factors[start:stop], and where to cut them for that."""
        cuts = range(start + 1, stop)
        work = (
            plan(start, cut)[0] + plan(cut, stop)[0] + sizes[start] * sizes[cut] * sizes[stop]
            for cut in cuts
        )
        return min(zip(work, cuts, strict=True), default=(0, start))

    return exactly_into(out, _planned_product(factors, 0, len(factors), plan))


def _planned_product(
    factors: list[Array], start: int, stop: int, plan: Callable[[int, int], tuple[int, int]]
) -> Array:
    if stop - start == 1:
        return factors[start]
    cut = plan(start, stop)[1]
    return _planned_product(factors, start, cut, plan) @ _planned_product(factors, cut, stop, plan)


def pinv(
    x: ArrayLike,
    /,
    rcond: ArrayLike | None = None,
    hermitian: bool = False,
    *,
    rtol: ArrayLike | None = None,
) -> Array:
    """The pseudo-inverse, from the singular values that matrix_rank() counts. `rcond` is `rtol`."""
    x, rtol = as_array(x), rcond if rtol is None else rtol
    u, values, vh = svd(_from_lower_half(x) if hermitian else x, full_matrices=False)
    inverses = apply("where", _significant(values, x, rtol), 1 / values, 0)
    return conj((u * inverses[..., None, :]) @ vh).mT


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None
) -> tuple[Array, Array, Array, Array]:
    """The least x that minimizes the norm of a @ x - b; the squared residuals; a's rank; and its
    singular values.

    The residuals are empty unless `a` is tall and of full rank, so for a tall `a` it waits.
    """
    a, b = as_arrays(a, b)
    if a.ndim != 2 or b.ndim not in (1, 2) or len(a) != len(b):
        raise LinAlgError(f"shapes {a.shape} and {b.shape} are not those of a linear system")
    dtype = result_type(widened(a[:0]), widened(b[:0]))
    wide = result_type(dtype, float64)  # In single precision, ordinary data would lose rank.
    a, columns = cast(a, wide), cast(b if b.ndim == 2 else b[:, None], wide)
    u, values, vh = svd(a, full_matrices=False)
    significant = _significant(values, a, finfo(values).eps if (rcond or 0) < 0 else rcond)
    inverses = apply("where", significant, 1 / values, 0)
    x = conj(vh).T @ (inverses[:, None] * (conj(u).T @ columns))
    rank = _reductions.sum(significant, dtype=int32)
    overdetermined = len(a) > a.shape[1] and int(rank) == a.shape[1]
    residuals = _reductions.sum(abs(a @ x - columns) ** 2, 0) if overdetermined else values[:0]
    real = finfo(dtype).dtype
    x = cast(x if b.ndim == 2 else x[:, 0], dtype)
    return x, cast(residuals, real), rank, cast(values, real)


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
        norms = _largest(sizes, axis, keepdims)
    elif ord == -math.inf:
        norms = _reductions.min(sizes, axis=axis, keepdims=keepdims)
    elif ord == 0:
        norms = cast(_reductions.count_nonzero(x, axis=axis, keepdims=keepdims), sizes.dtype)
    elif ord == 2:
        norms = apply("sqrt", _reductions.sum(sizes**2, axis=axis, keepdims=keepdims))
    else:
        norms = _reductions.sum(sizes**ord, axis=axis, keepdims=keepdims) ** (1 / ord)
    return narrowed(norms, x)


def matrix_norm(
    x: ArrayLike, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """Each matrix's norm: "fro", "nuc", or 1, 2 or infinity with either sign."""
    x = as_matrices(x)
    if ord is None or ord == "fro":
        norms = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        norms = _reductions.sum(svdvals(x), axis=-1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        sizes = (
            svdvals(x) if abs(ord) == 2 else vector_norm(x, axis=-2 if abs(ord) == 1 else -1, ord=1)
        )
        norms = vector_norm(sizes, axis=-1, ord=math.copysign(math.inf, ord))
    else:
        raise ValueError(f"{ord!r} is not the order of a matrix norm")
    return norms[..., None, None] if keepdims else norms


def norm(
    x: ArrayLike,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: Ints | None = None,
    keepdims: bool = False,
) -> Array:
    """vector_norm() over one axis, or matrix_norm() over two. By default, the 2-norm of all."""
    x = as_array(x)
    axes = some_axes(axis, x.ndim)
    if (ord is None and axis is None) or (len(axes) == 1 and not isinstance(ord, str)):
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else float(ord))
    if len(axes) != 2:
        raise ValueError(f"axes {axes} of shape {x.shape} have no norm of order {ord!r}")
    norms = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return expand_dims(norms, axes) if keepdims else norms
