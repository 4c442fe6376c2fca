"""Functions that make and convert arrays."""

import itertools
import math
import operator
from collections.abc import Iterable
from typing import Any, Literal

import numpy as np

from . import _core, _dlpack
from ._axes import as_ints
from ._core import Array, Device, apply
from ._dtypes import as_dtype, float64, int64, is_exact, uint64
from ._errors import CopyNeeded
from ._inputs import as_numpy, refuse_extra_meaning
from ._nesting import first_array, join_nested
from ._operands import as_array
from ._session import as_device
from ._transfer import move, upload_plain
from ._types import ArrayLike, DeviceLike, DTypeLike, Ints, Order
from ._views import as_line, broadcast_shapes, broadcast_to, expand_dims, in_order

_NEEDS_COPY = "an array on a worker cannot share memory with this process"


def asarray(
    obj: object,
    /,
    dtype: DTypeLike | None = None,
    order: Order = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """Makes an array of anything that NumPy can. It has read all of `obj` when it returns.

    Masked elements, missing values and units raise TypeError, as an array cannot keep them.
    """
    if isinstance(obj, Array):
        result = astype(obj, obj.dtype if dtype is None else dtype, copy=bool(copy), device=device)
        result = in_order(result, order)
        if copy is False and result is not obj:
            raise ValueError("another dtype, order or device needs a copy")
        return result
    if copy is False:
        raise ValueError(_NEEDS_COPY)
    dtype = None if dtype is None else as_dtype(dtype)
    if (first := first_array(obj)) is not None:
        return in_order(join_nested(obj, dtype, as_device(device or first.device)), order)
    device = as_device(device)
    return in_order(upload_plain(as_numpy(obj, dtype), device), order)


def array(
    obj: object,
    /,
    dtype: DTypeLike | None = None,
    *,
    copy: bool | None = True,
    order: Order = "K",
    ndmin: int = 0,
    device: DeviceLike | None = None,
) -> Array:
    """Like asarray(), but a copy by default, and with at least `ndmin` axes."""
    x = asarray(obj, dtype, order, device=device, copy=copy)
    return x if x.ndim >= ndmin else expand_dims(x, range(ndmin - x.ndim))


def ascontiguousarray(a: object, dtype: DTypeLike | None = None) -> Array:
    """asarray() in row-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: object, dtype: DTypeLike | None = None) -> Array:
    """asarray() in column-major order, with at least one axis."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def copy(a: ArrayLike, order: Order = "K") -> Array:
    """An array whose elements are its own. The worker copies them only if one is written."""
    return in_order(_core.copy(as_array(a)), order)


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1) -> Array:
    """A vector of the first `count` numbers that an iterable gives, or of all."""
    items = list(iter if count < 0 else itertools.islice(iter, count))
    x = asarray(items, dtype)
    if x.ndim != 1 or len(x) < count:
        raise ValueError(f"the iterable gave shape {x.shape}, not a vector for count={count}")
    return x


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """Copies another library's array. It has read all of it when it returns."""
    if isinstance(x, Array):
        return asarray(x, device=device, copy=copy)
    if copy is False:
        raise CopyNeeded(_NEEDS_COPY)
    refuse_extra_meaning(x)
    return asarray(_dlpack.to_numpy(x), device=device)


def astype(
    x: ArrayLike, /, dtype: DTypeLike, *, copy: bool = True, device: DeviceLike | None = None
) -> Array:
    """Casts, and with `device` moves. A complex array can become only complex or bool."""
    x, dtype = as_array(x), as_dtype(dtype)
    result = x if x.dtype is dtype else apply("cast", x, dtype=dtype)
    if device is not None:
        result = move(result, as_device(device))
    return _core.copy(x) if copy and result is x else result


def cast(x: ArrayLike, dtype: DTypeLike | None) -> Array:
    """`x` itself if it has that dtype, or none is given."""
    return as_array(x) if dtype is None else astype(x, dtype, copy=False)


def full(
    shape: Ints,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array with one value throughout."""
    if type(fill_value) not in (bool, int, float, complex):
        return copy(broadcast_to(asarray(fill_value, dtype=dtype, device=device), shape), order)
    value = np.asarray(fill_value, dtype=None if dtype is None else as_dtype(dtype))
    filled = apply(
        "fill",
        device=as_device(device),
        shape=as_ints(shape),
        dtype=as_dtype(value.dtype),
        value=value.item(),
    )
    return filled if order == "C" else in_order(filled, order)


def full_like(
    x: ArrayLike,
    /,
    fill_value: ArrayLike,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: Ints | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Like full(), by default with the shape, dtype and device of `x`."""
    x = as_array(x)
    shape, dtype = x.shape if shape is None else shape, x.dtype if dtype is None else dtype
    return full(shape, fill_value, dtype, order, device=device or x.device)


def zeros(
    shape: Ints,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array of zeros, by default float64."""
    return full(shape, 0.0, dtype, order, device=device)


def zeros_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: Ints | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Like zeros(), by default with the shape, dtype and device of `x`."""
    return full_like(x, 0.0, dtype, order, shape=shape, device=device)


def ones(
    shape: Ints,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array of ones, by default float64."""
    return full(shape, 1.0, dtype, order, device=device)


def ones_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: Ints | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Like ones(), by default with the shape, dtype and device of `x`."""
    return full_like(x, 1.0, dtype, order, shape=shape, device=device)


def empty(
    shape: Ints,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array to be overwritten. It holds zeros, never what the memory held before."""
    return full(shape, 0.0, dtype, order, device=device)


def empty_like(
    x: ArrayLike,
    /,
    dtype: DTypeLike | None = None,
    order: Order = "K",
    *,
    shape: Ints | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """Like empty(), by default with the shape, dtype and device of `x`."""
    return full_like(x, 0.0, dtype, order, shape=shape, device=device)


def count_to(count: int, device: Device) -> Array:
    """1, 2, ..., count."""
    return apply("cumulative_sum", broadcast_to(full((), 1, device=device), count), axis=0)


def positions(count: int, device: Device) -> Array:
    """0, 1, ..., count - 1."""
    return count_to(count, device) - 1


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1,
    dtype: DTypeLike | None = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """Evenly spaced values from `start` up to, but without, `stop`."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = (as_numpy(each).item() for each in given)
    whole = all(isinstance(each, int) for each in (start, stop, step))
    dtype = as_dtype((int64 if whole else float64) if dtype is None else dtype)
    steps = -((start - stop) // step) if whole else (stop - start) / step
    if not steps < 2**62:
        raise ValueError(f"the range from {start} to {stop} by {step} is too long")
    count, device = math.ceil(max(steps, 0)), as_device(device)
    if count == 0 or not is_exact(dtype):
        return cast(positions(count, device) * float(step) + start, dtype)
    first, stride = int(start), int(start + step) - int(start)
    np.asarray(first, dtype)  # For its OverflowError.
    # In uint64, so that it wraps for every dtype alike.
    counts = cast(count_to(count, device), uint64)
    return cast(counts * (stride % 2**64) + (first - stride) % 2**64, dtype)


def _diagonals(rows: int, columns: int, device: Device) -> Array:
    """How far above the main diagonal each element of a matrix is."""
    return positions(columns, device) - expand_dims(positions(rows, device), 1)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike | None = None,
    order: Order = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """`N` rows of `M` zeros, with ones on the diagonal that lies `k` above the main one."""
    columns, k = map(operator.index, (N if M is None else M, k))
    matrix = zeros((N, columns), dtype, order, device=device)
    corner = matrix[max(-k, 0) :, max(k, 0) :]
    _core.diagonal(corner, True)[:] = 1
    return matrix


def _keep_triangle(x: ArrayLike, comparison: str, k: int) -> Array:
    x = as_array(x)
    if x.ndim == 0:
        raise ValueError("a 0-d array has no triangle")
    rows, columns = x.shape[-2:] if x.ndim > 1 else x.shape * 2
    return apply(
        "where", apply(comparison, _diagonals(rows, columns, x.device), operator.index(k)), x, False
    )


def tril(x: ArrayLike, /, k: int = 0) -> Array:
    """Zeroes what lies above each matrix's `k`th diagonal."""
    return _keep_triangle(x, "less_equal", k)


def triu(x: ArrayLike, /, k: int = 0) -> Array:
    """Zeroes what lies below each matrix's `k`th diagonal."""
    return _keep_triangle(x, "greater_equal", k)


def meshgrid(
    *arrays: ArrayLike,
    copy: bool = True,
    sparse: bool = False,
    indexing: Literal["xy", "ij"] = "xy",
) -> tuple[Array, ...]:
    """A grid of coordinates from a vector for each axis. With "xy", the first two are swapped.

    If `sparse`, each result has size 1 along the other axes.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'indexing must be "xy" or "ij", not {indexing!r}')
    axes = list(range(len(arrays)))
    if indexing == "xy":
        axes[:2] = axes[1::-1]
    lines = [as_line(x, axis, len(axes)) for x, axis in zip(arrays, axes, strict=True)]
    shape = broadcast_shapes(*(line.shape for line in lines))
    grids = lines if sparse else [broadcast_to(line, shape) for line in lines]
    return tuple(map(_core.copy, grids) if copy else grids)
