"""Makes arrays of indices, and picks and places elements by them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

from . import _dtypes
from ._axes import as_ints, one_axis
from ._core import Array
from ._creation import arange, asarray, cast, full, meshgrid, ones, tril, triu
from ._dtypes import is_exact, result_type
from ._elementwise import clip
from ._indexing import keys_along, take
from ._joining import stack
from ._operands import as_array, as_arrays
from ._ordering import order_by, sort_keys
from ._reductions import any
from ._searching import flatnonzero, nonzero, where
from ._spacing import linspace
from ._types import ArrayLike, DTypeLike, IndexMode, Ints
from ._views import as_line, flatten
from ._views import shape as shape_of


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """Indices that pick every combination of these vectors of indices or masks."""
    lines = [line if line.size else cast(line, _dtypes.int64) for line in as_arrays(*args)]
    if {line.ndim for line in lines} - {1}:
        raise ValueError("ix_ takes vectors")
    lines = [flatnonzero(line) if line.dtype is _dtypes.bool else line for line in lines]
    return tuple(as_line(line, axis, len(lines)) for axis, line in enumerate(lines))


def indices(
    dimensions: Sequence[int], dtype: DTypeLike = int, sparse: bool = False
) -> Array | tuple[Array, ...]:
    """For each axis of a shape, the index of each element along it."""
    lines = (arange(size, dtype=dtype) for size in dimensions)
    grids = meshgrid(*lines, sparse=sparse, indexing="ij")
    return grids if sparse else stack(grids)


def fromfunction(
    function: Callable[..., Any], shape: Sequence[int], *, dtype: DTypeLike = float, **kwargs: Any
) -> Any:
    """Calls a function once, with the arrays of indices()."""
    return function(*indices(shape, dtype), **kwargs)


def slice_values(item: slice) -> Array:
    start, step = 0 if item.start is None else item.start, 1 if item.step is None else item.step
    if isinstance(step, complex):
        return linspace(start, item.stop, int(abs(step)))
    return arange(start, item.stop, step)


class _Grid:
    """Subscripted with slices, it gives coordinates. A step such as 5j is a number of points."""

    def __init__(self, dense: bool) -> None:
        self._dense = dense

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Array | tuple[Array, ...]:
        if isinstance(key, slice):
            return slice_values(key)
        lines = list(map(slice_values, key))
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


def _matrix_shape(arr: ArrayLike) -> tuple[int, ...]:
    sizes = shape_of(arr)
    if len(sizes) != 2:
        raise ValueError(f"shape {sizes} is not that of a matrix")
    return sizes


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """tril_indices() for a matrix."""
    rows, columns = _matrix_shape(arr)
    return tril_indices(rows, k, columns)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """triu_indices() for a matrix."""
    rows, columns = _matrix_shape(arr)
    return triu_indices(rows, k, columns)


def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The indices of the main diagonal, where each of `ndim` axes has size `n`."""
    return (arange(n),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """diag_indices() for an array."""
    sizes = shape_of(arr)
    if len(sizes) < 2 or len(set(sizes)) != 1:
        raise ValueError(f"shape {sizes} has no main diagonal: it needs two or more equal sizes")
    return diag_indices(sizes[0], len(sizes))


def _strides(sizes: tuple[int, ...], order: Literal["C", "F"]) -> list[int]:
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    return [
        math.prod(sizes[axis + 1 :] if order == "C" else sizes[:axis]) for axis in range(len(sizes))
    ]


def within(indices: ArrayLike, size: int, mode: IndexMode) -> Array:
    """Brings indices to between 0 and `size`, as int64. The mode "raise" waits to check them."""
    index = as_array(indices)
    if not is_exact(index.dtype):
        raise TypeError(f"indices must be integers, not {index.dtype}")
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'mode must be "raise", "wrap" or "clip", not {mode!r}')
    index = cast(index, _dtypes.int64)
    if (mode == "raise" or size == 0) and any((index < 0) | (index >= size)):
        raise ValueError(f"an index is out of bounds for size {size}")
    return index % size if mode == "wrap" else clip(index, 0, size - 1)


def unravel_index(
    indices: ArrayLike, shape: Ints, order: Literal["C", "F"] = "C"
) -> tuple[Array, ...]:
    """The index along each axis, from that in the flattened array. It waits to check them."""
    sizes = as_ints(shape)
    flat, strides = within(indices, math.prod(sizes), "raise"), _strides(sizes, order)
    return tuple(flat // stride % size for stride, size in zip(strides, sizes, strict=True))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike] | Array,
    dims: Ints,
    mode: IndexMode | Sequence[IndexMode] = "raise",
    order: Literal["C", "F"] = "C",
) -> Array:
    """The inverse of unravel_index(). The mode "raise" waits to check the indices."""
    lines, sizes = as_arrays(*multi_index), as_ints(dims)
    modes = [mode] * len(sizes) if isinstance(mode, str) else mode
    if not 0 < len(lines) == len(sizes) == len(modes):
        raise ValueError(f"shape {sizes} needs an index and a mode for each axis")
    terms = zip(lines, sizes, modes, _strides(sizes, order), strict=True)
    first, *others = (within(line, size, each) * stride for line, size, each, stride in terms)
    return sum(others, first)


def lexsort(keys: Sequence[ArrayLike] | Array) -> Array:
    """The order that sorts vectors by the last key, and among equals by the earlier ones."""
    first, *others = as_arrays(*keys)
    if {key.shape for key in (first, *others)} != {(first.size,)}:
        raise ValueError("lexsort takes vectors of one size")
    return order_by([part for key in (first, *others) for part in sort_keys(key)])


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
