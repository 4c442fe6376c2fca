"""A given number of samples between two ends. The ends may be arrays, which broadcast."""

import math
import operator
from typing import Any, Literal, overload

import numpy as np

from ._core import Array, apply
from ._creation import asarray, cast, positions
from ._dtypes import as_dtype, complex128, float64, is_exact, result_type
from ._operands import as_array, promoted
from ._session import as_device
from ._types import ArrayLike, DeviceLike, DTypeLike
from ._views import as_line, broadcast_arrays, expand_dims, moveaxis


def _inexact_ends(start: ArrayLike, stop: ArrayLike, device: DeviceLike | None) -> list[Array]:
    ends = promoted(start, stop, 1.0)[:2]
    return [asarray(end, device=device) for end in broadcast_arrays(*ends)]


@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array: ...
@overload
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike | None = None,
    axis: int = 0,
    device: DeviceLike | None = None,
) -> tuple[Array, Any]: ...
def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array | tuple[Array, Any]:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their spacing."""
    if operator.index(num) < 0:
        raise ValueError(f"num must not be negative, but is {num}")
    first: Any
    last: Any
    if isinstance(start, int | float | complex) and isinstance(stop, int | float | complex):
        first, last = start, stop
        own = complex128 if isinstance(stop - start, complex) else float64
        counts = cast(positions(num, as_device(device)), own)
    else:
        ends = _inexact_ends(start, stop, device)
        own = ends[0].dtype
        # In double precision, since a narrow float cannot count far.
        first, last = (cast(end, result_type(own, float64)) for end in ends)
        counts = as_line(positions(num, first.device), 0, first.ndim + 1)
    gaps = num - 1 if endpoint else num
    step = (last - first) / max(gaps, 1)
    values = counts * step + first
    values[:1] = first
    if endpoint and num > 1:
        values[-1] = last
    exact = dtype is not None and is_exact(as_dtype(dtype))
    values = cast(apply("floor", values) if exact else values, own if dtype is None else dtype)
    values = values if axis == 0 else moveaxis(values, 0, axis)
    if not retstep:
        return values
    if gaps < 1:
        return values, math.nan
    return values, cast(step, own) if isinstance(step, Array) else np.asarray(step)[()]


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike | None = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """`base` to the powers that linspace() gives."""
    exponents = linspace(start, stop, num, endpoint, axis=-1, device=device)
    bases = base if isinstance(base, int | float) else expand_dims(as_array(base), -1)
    return cast(moveaxis(apply("pow", bases, exponents), -1, axis), dtype)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike | None = None,
    axis: int = 0,
) -> Array:
    """`num` values from `start` to `stop`, with one ratio between neighbours.

    It waits to check that no end is 0.
    """
    ends = _inexact_ends(start, stop, None)
    wide = result_type(ends[0], float64, float64 if dtype is None else dtype)
    first, last = (cast(end, wide) for end in ends)
    if apply("sum", (first == 0) | (last == 0)):
        raise ValueError("a geometric sequence cannot start or stop at 0")
    turn = apply("sign", first)
    low, high = (apply("log10", end / turn) for end in (first, last))
    values = logspace(low, high, num, endpoint) * turn
    values[:1] = first
    if endpoint and num > 1:
        values[-1] = last
    return cast(moveaxis(values, 0, axis), dtype)
