"""Subscripts that hold arrays, with NumPy's rules. The extension does the basic ones."""

from typing import Any

import numpy as np

from . import _core, _dtypes
from ._axes import one_axis
from ._core import Array, apply
from ._creation import asarray, cast, full, positions
from ._inputs import as_numpy
from ._operands import as_array
from ._searching import nonzero
from ._transfer import upload
from ._types import ArrayLike
from ._views import broadcast_shapes, broadcast_to, expand_dims, flatten, moveaxis, reshape


def _as_index(item: object) -> Any:
    """An Array or a NumPy array, of integers or bool."""
    index = item if isinstance(item, Array) else as_numpy(item)
    if isinstance(item, list | tuple | range) and index.size == 0:
        return np.zeros(index.shape, np.int64)
    if not _dtypes.is_exact(index.dtype):
        raise IndexError(f"an index must hold integers or bool, not {index.dtype}")
    return index


def _is_basic(item: object) -> bool:
    return item is None or item is ... or isinstance(item, slice)


def _axes_used(item: Any) -> int:
    if _is_basic(item):
        return int(isinstance(item, slice))
    return int(item.ndim) if item.dtype.kind == "b" else 1


def _upload_checked(index: Any, size: int, x: Array) -> Array:
    """An index that is still here is checked at once."""
    if isinstance(index, Array):
        return asarray(index, device=x.device)
    for extreme in (index.min(), index.max()) if index.size else ():
        if not -size <= int(extreme) < size:
            raise IndexError(f"index {extreme} is out of bounds for an axis of size {size}")
    return upload(index, _dtypes.int64, x.device)


class _Selection:
    """A key, split into a view and an array of indices for each of some of its axes."""

    def __init__(self, x: Array, key: object) -> None:
        given = key if isinstance(key, tuple) else (key,)
        items = [item if _is_basic(item) else _as_index(item) for item in given]
        spare = x.ndim - sum(map(_axes_used, items))
        if spare < 0:
            raise IndexError(f"too many indices for an array of shape {x.shape}")

        basic: list[object] = []
        for item in items:
            # A 0-d mask picks from a new axis of size 1.
            basic += [item] if _is_basic(item) else [slice(None)] * _axes_used(item) or [None]
        self.view = x[tuple(basic)]

        self.indices: dict[int, Array] = {}
        axis = 0
        for item in items:
            if not _is_basic(item):
                self._add(item, axis)
            axis += spare if item is ... else max(_axes_used(item), 1)
        try:
            self.shape = broadcast_shapes(*(index.shape for index in self.indices.values()))
        except ValueError as error:
            raise IndexError(f"the indices do not broadcast: {error}") from None

        # Their axes stay in place if they stand together in the key, and else come first.
        places = [place for place, item in enumerate(items) if not _is_basic(item)]
        self.place = min(self.indices) if places[-1] - places[0] < len(places) else 0

    def _add(self, index: Any, axis: int) -> None:
        lines = [index]
        if index.dtype.kind == "b":
            mask = index if index.ndim > 0 else index[None]
            sizes = self.view.shape[axis : axis + mask.ndim]
            if any(own not in (size, 0) for own, size in zip(mask.shape, sizes, strict=True)):
                raise IndexError(
                    f"a mask of shape {mask.shape} does not match axes of sizes {sizes}"
                )
            lines = list(nonzero(mask) if isinstance(mask, Array) else np.nonzero(mask))
        for each, line in enumerate(lines, axis):
            self.indices[each] = _upload_checked(line, self.view.shape[each], self.view)

    def split_axes(self) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
        """The (size, stride) of the view's axes that are indexed, and of the others."""
        axes = list(zip(self.view.shape, _core.layout(self.view)[0], strict=True))
        others = [pair for axis, pair in enumerate(axes) if axis not in self.indices]
        return [axes[axis] for axis in self.indices], others

    def offsets(self) -> Array:
        """How far each pick is from the view's first element. A bad index fails them."""
        zero = total = full((), 0, device=self.view.device)
        for index, (size, stride) in zip(self.indices.values(), self.split_axes()[0], strict=True):
            checked = apply("gather", broadcast_to(zero, size), index)
            total = total + checked + cast(index, _dtypes.int64) % size * stride
        return total


def get(x: Array, key: object) -> Array:
    picks = _Selection(x, key)
    if len(picks.indices) == 1:
        [(axis, index)] = picks.indices.items()
        return apply("gather", picks.view, index, axis=axis)
    # One axis of stride 1 takes the place of all that are indexed.
    indexed, axes = picks.split_axes()
    lowest = sum(min(0, (size - 1) * stride) for size, stride in indexed)
    span = 1 + sum((size - 1) * abs(stride) for size, stride in indexed)
    axes.insert(picks.place, (span if all(size for size, _ in indexed) else 0, 1))
    shape, strides = zip(*axes, strict=True)
    source = _core.strided_view(x, shape, strides, _core.layout(picks.view)[1] + lowest)
    return apply("gather", source, picks.offsets() - lowest, axis=picks.place)


def put(x: Array, key: object, value: ArrayLike) -> None:
    values = asarray(value, dtype=x.dtype, device=x.device)
    if (
        isinstance(key, Array)
        and key.dtype is _dtypes.bool
        and values.ndim == 0
        and key.shape == x.shape
    ):
        # This needs no count, and so no wait.
        x[...] = apply("where", key, values, x, device=x.device)
        return
    picks = _Selection(x, key)
    targets = picks.offsets() + _core.layout(picks.view)[1]
    for size, stride in picks.split_axes()[1]:
        targets = expand_dims(targets, -1) + positions(size, x.device) * stride
    picked = range(len(picks.shape))
    _core.scatter(x, moveaxis(targets, picked, [picks.place + axis for axis in picked]), values)


def take(x: ArrayLike, /, indices: ArrayLike, axis: int | None = None) -> Array:
    """The slices at these indices along an axis, or with None the flattened array's elements."""
    x = flatten(x) if axis is None else as_array(x)
    axis = one_axis(axis or 0, x.ndim)
    try:
        index = _as_index(indices)
    except IndexError as error:
        raise TypeError(*error.args) from None
    return apply(
        "gather", x, cast(_upload_checked(index, x.shape[axis], x), _dtypes.int64), axis=axis
    )


def keys_along(x: Array, indices: ArrayLike, axis: int) -> tuple[Array, ...]:
    indices, axis = asarray(indices, device=x.device), one_axis(axis, x.ndim)
    if indices.ndim != x.ndim:
        raise ValueError(f"indices of shape {indices.shape} lack the axes of shape {x.shape}")
    if indices.dtype.kind not in "iu":
        raise IndexError(f"indices must be integers, not {indices.dtype}")
    key = [
        indices
        if each == axis
        else reshape(positions(size, x.device), [size] + [1] * (x.ndim - each - 1))
        for each, size in enumerate(x.shape)
    ]
    return tuple(key)


def take_along_axis(x: ArrayLike, indices: ArrayLike, /, axis: int = -1) -> Array:
    """From each line along an axis, the elements at that line's indices."""
    x = as_array(x)
    return get(x, keys_along(x, indices, axis))
