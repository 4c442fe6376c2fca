"""Makes arrays of indices, and picks and places elements by them."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from . import _dtypes
from ._axes import as_ints, one_axis
from ._core import Array
from ._creation import arange, asarray, cast, full, linspace, meshgrid, ones, tril, triu
from ._dtypes import result_type
from ._indexing import keys_along, take
from ._joining import stack
from ._operands import as_array, as_arrays
from ._reductions import any
from ._searching import argsort, flatnonzero, nonzero, where
from ._types import ArrayLike, DTypeLike, Ints
from ._views import as_line, flatten


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Indices that pick every combination of these vectors of indices or masks."""
    lines = [line if line.size else cast(line, _dtypes.int64) for line in as_arrays(*args)]
    if {line.ndim for line in lines} - {1}:
        raise ValueError("ix_ takes vectors")
    lines = [flatnonzero(line) if line.dtype is _dtypes.bool else line for line in lines]
    return tuple(as_line(line, axis, len(lines)) for axis, line in enumerate(lines))


def indices(dimensions: Sequence[int], dtype: DTypeLike = int) -> Array:
    """For each axis of a shape, the index of each element along it."""
    return stack(meshgrid(*(arange(size, dtype=dtype) for size in dimensions), indexing="ij"))


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float
) -> Any:
    """Calls a function once, with the arrays of indices()."""
    return function(*indices(shape, dtype))


def _line(item: slice) -> Array:
    start, step = item.start or 0, 1 if item.step is None else item.step
    if isinstance(step, complex):
        return linspace(start, item.stop, int(abs(step)))
    return arange(start, item.stop, step)


class _Grid:
    """Subscripted with slices, it gives coordinates. A step such as 5j is a number of points."""

    def __init__(self, dense: bool) -> None:
        self._dense = dense

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Array | tuple[Array, ...]:
        if isinstance(key, slice):
            return _line(key)
        lines = list(map(_line, key))
        lines = [cast(line, result_type(*lines)) for line in lines]
        return stack(meshgrid(*lines, indexing="ij")) if self._dense else ix_(*lines)


mgrid = _Grid(dense=True)
ogrid = _Grid(dense=False)


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float) -> Array:
    """Ones on and below the `k`th diagonal, and zeros above it."""
    return tril(ones((N, N if M is None else M), dtype), k)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The rows and columns of what tril() keeps. It waits for their count."""
    return nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, ...]:
    """The rows and columns of what triu() keeps. It waits for their count."""
    return nonzero(triu(ones((n, n if m is None else m), bool), k))


def unravel_index(indices: ArrayLike, shape: Ints) -> tuple[Array, ...]:
    """The index along each axis, from that in the flattened array. It waits to check them."""
    flat, sizes = as_array(indices), as_ints(shape)
    if flat.dtype.kind not in "iu":
        raise TypeError(f"indices must be integers, not {flat.dtype}")
    flat = cast(flat, _dtypes.int64)
    if any((flat < 0) | (flat >= math.prod(sizes))):
        raise ValueError(f"an index is out of bounds for shape {sizes}")
    return tuple(flat // math.prod(sizes[axis + 1 :]) % size for axis, size in enumerate(sizes))


def lexsort(keys: Sequence[ArrayLike] | Array) -> Array:
    """The order that sorts vectors by the last key, and among equals by the earlier ones."""
    first, *others = as_arrays(*keys)
    if {key.shape for key in (first, *others)} != {(first.size,)}:
        raise ValueError("lexsort takes vectors of one size")
    order = argsort(first)
    for key in others:
        order = order[argsort(key[order])]
    return order


def _number_or_array(choice: ArrayLike) -> Array | complex:
    return choice if isinstance(choice, int | float | complex) else as_array(choice)


def select(
    condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0
) -> Array:
    """For each element, the choice of the first condition that holds."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError("select takes a choice for each of one or more conditions")
    *choices, otherwise = map(_number_or_array, (*choicelist, default))
    result = asarray(otherwise, result_type(*choices, otherwise))
    for condition, choice in reversed(list(zip(condlist, choices, strict=True))):
        result = where(condition, choice, result)
    return result


def delete(arr: ArrayLike, obj: ArrayLike | slice, axis: int | None = None) -> Array:
    """A copy without the slices at these indices. It waits for the count of the others."""
    x = flatten(arr) if axis is None else as_array(arr)
    axis = one_axis(axis or 0, x.ndim)
    kept = full(x.shape[axis], True, device=x.device)
    kept[list(obj) if isinstance(obj, tuple) else obj] = False
    return take(x, flatnonzero(kept), axis)


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int) -> None:
    """Writes where take_along_axis() reads."""
    arr[keys_along(arr, indices, axis)] = values
