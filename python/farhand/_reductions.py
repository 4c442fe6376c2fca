"""Reductions, scans and differences. An `axis` of None means every axis."""

import builtins
import math
import operator

from . import _dtypes
from ._axes import along, as_ints, one_axis, some_axes
from ._core import Array, apply
from ._creation import asarray, cast, full
from ._dtypes import is_complex, is_exact
from ._elementwise import logical_not, truth
from ._joining import concat
from ._operands import as_array
from ._types import ArrayLike, DTypeLike, Ints
from ._views import broadcast_to, flatten


def _reduce(op: str, x: ArrayLike, axis: Ints | None, keepdims: bool) -> Array:
    return apply(op, x, axes=None if axis is None else as_ints(axis), keepdims=bool(keepdims))


def sum(
    x: ArrayLike,
    /,
    *,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Array:
    """The sum. Floats add up in double precision, and integers in 64 bits."""
    return cast(_reduce("sum", cast(x, dtype), axis, keepdims), dtype)


def prod(
    x: ArrayLike,
    /,
    *,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    keepdims: bool = False,
) -> Array:
    """The product."""
    return cast(_reduce("prod", cast(x, dtype), axis, keepdims), dtype)


def mean(x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The arithmetic mean."""
    return _reduce("mean", x, axis, keepdims)


def max(x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The largest element, or NaN if there is one."""
    return _reduce("max", x, axis, keepdims)


def min(x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """The smallest element, or NaN if there is one."""
    return _reduce("min", x, axis, keepdims)


def count_nonzero(x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return _reduce("sum", truth(x), axis, keepdims)


def any(x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """Whether some element is not zero."""
    return count_nonzero(x, axis=axis, keepdims=keepdims) != 0


def all(x: ArrayLike, /, *, axis: Ints | None = None, keepdims: bool = False) -> Array:
    """Whether no element is zero."""
    return count_nonzero(logical_not(x), axis=axis, keepdims=keepdims) == 0


def widened(x: ArrayLike) -> Array:
    """In a dtype in which squares neither wrap nor soon overflow."""
    x = as_array(x)
    if is_exact(x.dtype):
        return cast(x, _dtypes.float64)
    return cast(x, _dtypes.float32) if x.dtype.itemsize == 2 else x


def narrowed(result: Array, x: Array) -> Array:
    """Undoes widened() for 16-bit floats."""
    return cast(result, x.dtype) if x.dtype.itemsize == 2 and not is_exact(x.dtype) else result


def _variance(x: Array, axis: Ints | None, correction: float, keepdims: bool) -> Array:
    x = widened(x)
    deviations = x - mean(x, axis=axis, keepdims=True)
    squares = (abs(deviations) if is_complex(x) else deviations) ** 2
    freedom = math.prod(x.shape[each] for each in some_axes(axis, x.ndim)) - float(correction)
    return sum(squares, axis=axis, keepdims=keepdims) / (freedom if freedom > 0 else math.nan)


def var(
    x: ArrayLike, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The variance, with `correction` taken off the count that divides it."""
    x = as_array(x)
    return narrowed(_variance(x, axis, correction, keepdims), x)


def std(
    x: ArrayLike, /, *, axis: Ints | None = None, correction: float = 0.0, keepdims: bool = False
) -> Array:
    """The square root of var()."""
    x = as_array(x)
    return narrowed(apply("sqrt", _variance(x, axis, correction, keepdims)), x)


def _scan(
    op: str, x: ArrayLike, axis: int | None, dtype: DTypeLike | None, initial: int | None
) -> Array:
    x = cast(x, dtype)
    if axis is None and x.ndim > 1:
        raise ValueError(f"{op} needs an axis for shape {x.shape}")
    x = x if x.ndim > 0 else flatten(x)
    axis = one_axis(axis or 0, x.ndim)
    result = cast(apply(op, x, axis=axis), dtype)
    if initial is None:
        return result
    return concat(
        [_as_slice(full((), initial, dtype=result.dtype, device=x.device), x, axis), result],
        axis=axis,
    )


def _as_slice(value: ArrayLike, x: Array, axis: int) -> Array:
    """Broadcasts a 0-d value so that it can be joined to `x`."""
    value = asarray(value, device=x.device)
    return (
        value if value.ndim > 0 else broadcast_to(value, (*x.shape[:axis], 1, *x.shape[axis + 1 :]))
    )


def cumulative_sum(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running sum along an axis, which only a vector may leave out."""
    return _scan("cumulative_sum", x, axis, dtype, 0 if include_initial else None)


def cumulative_prod(
    x: ArrayLike,
    /,
    *,
    axis: int | None = None,
    dtype: DTypeLike | None = None,
    include_initial: bool = False,
) -> Array:
    """The running product along an axis, which only a vector may leave out."""
    return _scan("cumulative_prod", x, axis, dtype, 1 if include_initial else None)


def diff(
    x: ArrayLike,
    /,
    *,
    axis: int = -1,
    n: int = 1,
    prepend: ArrayLike | None = None,
    append: ArrayLike | None = None,
) -> Array:
    """The differences between neighbours along an axis, taken `n` times."""
    x = as_array(x)
    axis = one_axis(axis, x.ndim)
    if operator.index(n) < 0:
        raise ValueError(f"n must not be negative, but is {n}")
    if n > 0 and (prepend is not None or append is not None):
        x = concat(
            [_as_slice(part, x, axis) for part in (prepend, x, append) if part is not None],
            axis=axis,
        )
    op = "not_equal" if x.dtype is _dtypes.bool else "subtract"
    for _ in range(builtins.min(n, x.shape[axis])):
        x = apply(op, x[along(axis, slice(1, None))], x[along(axis, slice(-1))])
    return x
