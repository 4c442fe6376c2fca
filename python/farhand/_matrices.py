"""NumPy's own products and diagonals, whose axes differ from those of the standard's."""

from . import _core, _products, _views
from ._core import Array
from ._creation import eye, zeros
from ._elementwise import multiply
from ._operands import as_array, as_arrays
from ._out import exactly_into
from ._products import tensordot, vecdot
from ._reductions import sum
from ._types import ArrayLike, DeviceLike, DTypeLike
from ._views import flatten, moveaxis, reshape


def identity(n: int, dtype: DTypeLike | None = None, *, device: DeviceLike | None = None) -> Array:
    """The identity matrix."""
    return eye(n, dtype=dtype, device=device)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A read-only view of the diagonal of two axes, as the last axis."""
    x = _views.as_matrices(a)
    return _views.diagonal(moveaxis(x, (axis1, axis2), (-2, -1)), offset=offset)


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
) -> Array:
    """The sum of diagonal()."""
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype)


def diag(v: ArrayLike, k: int = 0) -> Array:
    """A matrix's `k`th diagonal, or the matrix that has a vector there."""
    x = as_array(v)
    if x.ndim == 2:
        return diagonal(x, k)
    if x.ndim != 1:
        raise ValueError(f"diag takes a vector or a matrix, not shape {x.shape}")
    matrix = zeros((x.size + abs(k),) * 2, x.dtype, device=x.device)
    _core.diagonal(matrix[max(-k, 0) :, max(k, 0) :], True)[:] = x
    return matrix


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """diag() of the flattened array."""
    return diag(flatten(v), k)


def fill_diagonal(a: Array, val: ArrayLike) -> None:
    """Writes a number or a vector onto a matrix's diagonal."""
    if a.ndim != 2:
        raise ValueError(f"fill_diagonal takes a matrix, not shape {a.shape}")
    _core.diagonal(a, True)[:] = val


def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """Sums products over the last axis of `a`, and the last but one of `b`."""
    x, y = as_arrays(a, b)
    if x.ndim == 0 or y.ndim == 0:
        return exactly_into(out, multiply(x, y))
    return exactly_into(out, x @ y if y.ndim <= 2 else tensordot(x, y, (-1, -2)))


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """Sums products over the last axis of each."""
    x, y = as_arrays(a, b)
    if x.ndim == 0 or y.ndim == 0:
        return multiply(x, y)
    return x @ y if y.ndim == 1 else tensordot(x, y, (-1, -1))


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The dot product of the flattened arrays, with `a` conjugated."""
    return vecdot(*map(flatten, as_arrays(a, b)))


def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The matrix of all products of the flattened arrays' elements."""
    return exactly_into(out, _products.outer(*map(flatten, as_arrays(a, b))))


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: a copy of `b` for each element of `a`, scaled by it."""
    x, y = as_arrays(a, b)
    ndim = max(x.ndim, y.ndim)
    blocks, sizes = ((1,) * (ndim - each.ndim) + each.shape for each in (x, y))
    spread = reshape(x, [n for count in blocks for n in (count, 1)])
    product = spread * reshape(y, [n for size in sizes for n in (1, size)])
    return reshape(product, [count * size for count, size in zip(blocks, sizes, strict=True)])


def cross(
    a: ArrayLike,
    b: ArrayLike,
    axisa: int = -1,
    axisb: int = -1,
    axisc: int = -1,
    axis: int | None = None,
) -> Array:
    """The cross products of 3-vectors, which lie along an axis of `a`, of `b` and of the result."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = as_arrays(a, b)
    return moveaxis(_products.cross(moveaxis(x, axisa, -1), moveaxis(y, axisb, -1)), -1, axisc)
