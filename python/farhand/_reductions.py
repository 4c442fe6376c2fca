"""Reductions, scans and differences. An `axis` of None means every axis."""

import builtins
import math
import operator

from . import _dtypes
from ._axes import along, as_ints, one_axis, some_axes
from ._core import Array, apply
from ._creation import asarray, cast, full
from ._dtypes import is_complex, is_exact
from ._elementwise import add, logical_not, maximum, minimum, multiply, truth
from ._joining import concat
from ._operands import as_array
from ._ordering import complex_extreme
from ._out import accumulating, exactly_into
from ._types import ArrayLike, DTypeLike, Ints
from ._views import broadcast_to, flatten


def _reduce(op: str, x: ArrayLike, axis: Ints | None, keepdims: bool) -> Array:
    return apply(op, x, axes=None if axis is None else as_ints(axis), keepdims=bool(keepdims))


def _mask(x: Array, where: ArrayLike) -> Array:
    return broadcast_to(asarray(where, device=x.device), x.shape)


def _chosen(x: Array, where: ArrayLike, otherwise: ArrayLike) -> Array:
    return x if where is True else apply("where", _mask(x, where), x, otherwise)


def sum(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The sum. Floats add up in double precision, and integers in 64 bits."""
    x = _chosen(accumulating(x, dtype, out), where, False)
    if initial is not None:
        return add.reduce(x, axis, dtype, out, keepdims, initial)
    return exactly_into(out, cast(_reduce("sum", x, axis, keepdims), dtype))


def prod(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The product."""
    x = _chosen(accumulating(x, dtype, out), where, True)
    if initial is not None:
        return multiply.reduce(x, axis, dtype, out, keepdims, initial)
    return exactly_into(out, cast(_reduce("prod", x, axis, keepdims), dtype))


def mean(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """The arithmetic mean."""
    x = accumulating(x, dtype, out)
    if where is True:
        return exactly_into(out, cast(_reduce("mean", x, axis, keepdims), dtype))
    where = _mask(x, where)
    total = sum(widened(x), axis, keepdims=keepdims, where=where)
    result = total / cast(count_nonzero(where, axis, keepdims=keepdims), total.dtype)
    return exactly_into(out, cast(narrowed(result, x), dtype))


def _extreme(op: str, x: ArrayLike, axis: Ints | None, keepdims: bool) -> Array:
    if is_complex(x := as_array(x)):
        return complex_extreme(op, x, some_axes(axis, x.ndim), keepdims)
    return _reduce(op, x, axis, keepdims)


def _bounded(x: ArrayLike, initial: ArrayLike | None, where: ArrayLike) -> Array:
    """With `initial` in the place of the elements that are not chosen."""
    x = as_array(x)
    if initial is None:
        raise ValueError("an extreme of the elements that `where` chooses needs an initial value")
    return _chosen(x, where, full((), initial, x.dtype, device=x.device))


def max(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The largest element, or NaN if there is one."""
    if initial is None and where is True:
        return exactly_into(out, _extreme("max", x, axis, keepdims))
    return maximum.reduce(_bounded(x, initial, where), axis, None, out, keepdims, initial)


def min(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: ArrayLike | None = None,
    where: ArrayLike = True,
) -> Array:
    """The smallest element, or NaN if there is one."""
    if initial is None and where is True:
        return exactly_into(out, _extreme("min", x, axis, keepdims))
    return minimum.reduce(_bounded(x, initial, where), axis, None, out, keepdims, initial)


def count_nonzero(x: ArrayLike, /, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """How many elements are not zero."""
    return _reduce("sum", truth(x), axis, keepdims)


def any(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether some element is not zero."""
    return exactly_into(out, sum(truth(x), axis, keepdims=keepdims, where=where) != 0)


def all(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
) -> Array:
    """Whether no element is zero."""
    return exactly_into(out, sum(logical_not(x), axis, keepdims=keepdims, where=where) == 0)


def widened(x: ArrayLike) -> Array:
    """In a dtype in which squares neither wrap nor soon overflow."""
    x = as_array(x)
    if is_exact(x.dtype):
        return cast(x, _dtypes.float64)
    return cast(x, _dtypes.float32) if x.dtype.itemsize == 2 else x


def narrowed(result: Array, x: Array) -> Array:
    """Undoes widened() for 16-bit floats."""
    return cast(result, x.dtype) if x.dtype.itemsize == 2 and not is_exact(x.dtype) else result


def _variance(
    x: Array, axis: Ints | None, ddof: float, correction: float, keepdims: bool, where: ArrayLike
) -> Array:
    if ddof and correction:
        raise ValueError("ddof is another name for correction; give one of them")
    x, lost = widened(x), float(ddof or correction)
    mask: ArrayLike = True if where is True else _mask(x, where)
    deviations = x - mean(x, axis, keepdims=True, where=mask)
    squares = (abs(deviations) if is_complex(x) else deviations) ** 2
    total = sum(squares, axis, keepdims=keepdims, where=mask)
    if where is True:
        freedom = math.prod(x.shape[each] for each in some_axes(axis, x.ndim)) - lost
        return total / (freedom if freedom > 0 else math.nan)
    freedoms = cast(count_nonzero(mask, axis, keepdims=keepdims) - lost, total.dtype)
    return total / apply("where", freedoms > 0, freedoms, math.nan)


def var(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0.0,
) -> Array:
    """The variance, with `ddof` or `correction` taken off the count that divides it."""
    x = cast(x, dtype)
    return exactly_into(out, narrowed(_variance(x, axis, ddof, correction, keepdims, where), x))


def std(
    x: ArrayLike,
    /,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    out: Array | None = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: ArrayLike = True,
    correction: float = 0.0,
) -> Array:
    """The square root of var()."""
    x = cast(x, dtype)
    variance = _variance(x, axis, ddof, correction, keepdims, where)
    return exactly_into(out, narrowed(apply("sqrt", variance), x))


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


def cumsum(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The running sum along an axis, or of the flattened array."""
    x = accumulating(flatten(a) if axis is None else a, dtype, out)
    return exactly_into(out, cumulative_sum(x, axis=axis, dtype=dtype))


def cumprod(
    a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None, out: Array | None = None
) -> Array:
    """The running product along an axis, or of the flattened array."""
    x = accumulating(flatten(a) if axis is None else a, dtype, out)
    return exactly_into(out, cumulative_prod(x, axis=axis, dtype=dtype))


def diff(
    x: ArrayLike,
    /,
    n: int = 1,
    axis: int = -1,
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
