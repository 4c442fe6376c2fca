"""Functions that pass over NaN. Unlike NumPy's, they do not warn of a line with nothing else."""

import math

from ._core import Array
from ._dtypes import finfo, is_complex, is_exact
from ._elementwise import imag, isnan, real
from ._operands import as_array
from ._reductions import all, any, cumprod, cumsum, max, mean, min, prod, std, sum, var
from ._searching import argmax, argmin, where
from ._statistics import median_of, quantile_of
from ._types import ArrayLike, DTypeLike, Ints


def _replacing_nan(a: ArrayLike, value: float) -> Array:
    x = as_array(a)
    return x if is_exact(x.dtype) else where(isnan(x), value, x)


def nan_to_num(
    x: ArrayLike,
    /,
    copy: bool = True,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
) -> Array:
    """Replaces NaN, and infinities by default with the largest finite values."""
    x = as_array(x)
    result = +x
    if is_complex(x):
        re, im = (nan_to_num(part(x), True, nan, posinf, neginf) for part in (real, imag))
        result = re + im * 1j
    elif not is_exact(x.dtype):
        result = where(x == math.inf, finfo(x).max if posinf is None else posinf, x)
        result = where(x == -math.inf, finfo(x).min if neginf is None else neginf, result)
        result = where(isnan(x), nan, result)
    if not copy:
        x[...] = result
    return result if copy else x


def nansum(
    a: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """sum(), with NaN as 0."""
    return sum(_replacing_nan(a, 0), axis, dtype, keepdims=keepdims)


def nanprod(
    a: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """prod(), with NaN as 1."""
    return prod(_replacing_nan(a, 1), axis, dtype, keepdims=keepdims)


def nancumsum(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """cumsum(), with NaN as 0."""
    return cumsum(_replacing_nan(a, 0), axis, dtype)


def nancumprod(a: ArrayLike, axis: int | None = None, dtype: DTypeLike | None = None) -> Array:
    """cumprod(), with NaN as 1."""
    return cumprod(_replacing_nan(a, 1), axis, dtype)


def _nan_if_no_number(result: Array, x: Array, axis: Ints | None, keepdims: bool) -> Array:
    if is_exact(x.dtype):
        return result
    return where(all(isnan(x), axis, keepdims=keepdims), math.nan, result)


def nanmax(a: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The largest number, or NaN if there is none."""
    x = as_array(a)
    largest = max(_replacing_nan(x, -math.inf), axis, keepdims=keepdims)
    return _nan_if_no_number(largest, x, axis, keepdims)


def nanmin(a: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The smallest number, or NaN if there is none."""
    x = as_array(a)
    smallest = min(_replacing_nan(x, math.inf), axis, keepdims=keepdims)
    return _nan_if_no_number(smallest, x, axis, keepdims)


def _with_numbers(a: ArrayLike, axis: int | None, value: float) -> Array:
    x = as_array(a)
    if not is_exact(x.dtype) and any(all(isnan(x), axis)):
        raise ValueError("a line has no element but NaN")
    return _replacing_nan(x, value)


def nanargmax(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the largest number. It waits to see that each line has one."""
    return argmax(_with_numbers(a, axis, -math.inf), axis, keepdims=keepdims)


def nanargmin(a: ArrayLike, axis: int | None = None, *, keepdims: bool = False) -> Array:
    """The index of the smallest number. It waits to see that each line has one."""
    return argmin(_with_numbers(a, axis, math.inf), axis, keepdims=keepdims)


def nanmean(
    a: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    keepdims: bool = False,
) -> Array:
    """The mean of the numbers."""
    x = as_array(a)
    return mean(x, axis, dtype, keepdims=keepdims, where=x == x)


def nanvar(
    a: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The variance of the numbers."""
    x = as_array(a)
    return var(x, axis, dtype, ddof=ddof, keepdims=keepdims, where=x == x)


def nanstd(
    a: ArrayLike,
    axis: Ints | None = None,
    dtype: DTypeLike | None = None,
    *,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The standard deviation of the numbers."""
    x = as_array(a)
    return std(x, axis, dtype, ddof=ddof, keepdims=keepdims, where=x == x)


def nanmedian(a: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The median of the numbers."""
    return median_of(a, axis, keepdims, skips_nan=True)


def nanquantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """quantile() of the numbers."""
    return quantile_of(a, q, 1, axis, method, keepdims, skips_nan=True)


def nanpercentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """percentile() of the numbers."""
    return quantile_of(a, q, 100, axis, method, keepdims, skips_nan=True)
