"""Products of vectors, matrices and tensors."""

import math
import operator
from collections.abc import Sequence

from ._axes import some_axes
from ._core import Array, apply
from ._dtypes import is_complex
from ._elementwise import conj
from ._joining import stack
from ._operands import as_array
from ._out import exactly_into
from ._reductions import sum
from ._types import ArrayLike, Ints
from ._views import moveaxis, permute_dims, reshape, unstack


def matmul(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None) -> Array:
    """x1 @ x2."""
    return exactly_into(out, apply("matmul", x1, x2))


def tensordot(x1: ArrayLike, x2: ArrayLike, /, axes: int | Sequence[Ints] = 2) -> Array:
    """Sums products over pairs of axes: those given, or so many last of `x1` and first of `x2`."""
    x1, x2 = as_array(x1), as_array(x2)
    if not isinstance(axes, Sequence):
        axes = range(-operator.index(axes), 0), range(axes)
    first, second = axes
    summed1, summed2 = some_axes(first, x1.ndim), some_axes(second, x2.ndim)
    sizes = [x1.shape[axis] for axis in summed1]
    if sizes != [x2.shape[axis] for axis in summed2]:
        raise ValueError(
            f"axes {summed1} of shape {x1.shape} do not match axes {summed2} of {x2.shape}"
        )
    left = permute_dims(x1, [*(axis for axis in range(x1.ndim) if axis not in summed1), *summed1])
    right = permute_dims(x2, [*summed2, *(axis for axis in range(x2.ndim) if axis not in summed2)])
    rows, columns = left.shape[: left.ndim - len(sizes)], right.shape[len(sizes) :]
    inner = math.prod(sizes)
    product = reshape(left, (math.prod(rows), inner)) @ reshape(right, (inner, math.prod(columns)))
    return reshape(product, rows + columns)


def vecdot(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The dot products along an axis, with `x1` conjugated."""
    x1, x2 = moveaxis(x1, axis, -1), moveaxis(x2, axis, -1)
    if x1.shape[-1] != x2.shape[-1]:
        raise ValueError(f"vectors of sizes {x1.shape[-1]} and {x2.shape[-1]} have no dot product")
    products = (conj(x1) if is_complex(x1) else x1) * x2  # conj() would copy a real view.
    return sum(products, axis=-1, dtype=products.dtype)


def outer(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The matrix of all products of two vectors' elements."""
    x1, x2 = as_array(x1), as_array(x2)
    if x1.ndim != 1 or x2.ndim != 1:
        raise ValueError(f"outer takes vectors, not shapes {x1.shape} and {x2.shape}")
    return x1[:, None] * x2


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of the 3-vectors along an axis."""
    x1, x2 = moveaxis(x1, axis, 0), moveaxis(x2, axis, 0)
    if len(x1) != 3 or len(x2) != 3:
        raise ValueError(f"cross takes vectors of size 3, not {len(x1)} and {len(x2)}")
    a, b = unstack(x1), unstack(x2)
    return stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)], axis=axis)
