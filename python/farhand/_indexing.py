"""Subscripts that hold arrays, with NumPy's rules. The extension does the basic ones."""

from typing import Any

import numpy as np

from . import _core, _dtypes
from ._axes import one_axis
from ._blockwise import SMALL
from ._core import Array, apply
from ._creation import asarray, cast, full, positions
from ._inputs import as_numpy
from ._masks import chosen_indices, count_chosen
from ._operands import as_array
from ._transfer import upload
from ._types import ArrayLike
from ._views import broadcast_shapes, broadcast_to, expand_dims, flatten, moveaxis, reshape

_MOST_INDICES = 4  # The most index arrays that one op takes.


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


def _items(key: object) -> list[Any]:
    given = key if isinstance(key, tuple) else (key,)
    return [item if _is_basic(item) else _as_index(item) for item in given]


def _count(mask: Any) -> int:
    return count_chosen(mask) if isinstance(mask, Array) else int(np.count_nonzero(mask))


def _whole_mask(x: Array, items: list[Any]) -> Array | None:
    """The key, if it is a mask of all of `x` that is best used as it is."""
    mask = items[0]
    if len(items) > 1 or mask.dtype.kind != "b" or mask.shape != x.shape:
        return None
    if not _core.has_op(x.device, "_compress"):
        return None
    if isinstance(mask, Array):
        return asarray(mask, device=x.device)
    indices_are_smaller = 8 * mask.ndim * _count(mask) < mask.size
    return None if indices_are_smaller else upload(mask, _dtypes.bool, x.device)


class _Selection:
    """A key, split into a view and an array of indices for each of some of its axes."""

    def __init__(self, x: Array, items: list[Any]) -> None:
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
            lines = list(chosen_indices(mask) if isinstance(mask, Array) else np.nonzero(mask))
        for each, line in enumerate(lines, axis):
            self.indices[each] = _upload_checked(line, self.view.shape[each], self.view)

    def in_front(self, most: int) -> tuple[Array, list[Array]]:
        """The view with the indexed axes first, and at most this many indices for them."""
        axes = sorted(self.indices, key=lambda axis: self.indices[axis].size)
        view = moveaxis(self.view, axes, range(len(axes)))
        indices = [self.indices[axis] for axis in axes]
        if len(indices) <= most:
            return view, indices
        merged = len(indices) - most + 1
        view, index = _merge_axes(view, indices[:merged])
        return view, [index, *indices[merged:]]

    def arranged(self, values: Array) -> Array:
        """Values for what the key selects, with their axes as in_front() has them."""
        if values.ndim == 0:
            return values
        shape = [size for axis, size in enumerate(self.view.shape) if axis not in self.indices]
        shape[self.place : self.place] = self.shape
        while values.ndim > len(shape) and values.shape[0] == 1:
            values = values[0, ...]
        broadcast_to(values, shape)  # For its error.
        values = expand_dims(values, range(len(shape) - values.ndim))
        return moveaxis(values, self.axes_in_result(), range(len(self.shape)))

    def axes_in_result(self) -> range:
        return range(self.place, self.place + len(self.shape))


def _merge_axes(view: Array, indices: list[Array]) -> tuple[Array, Array]:
    """Replaces the indexed first axes by one axis of stride 1, and gives the index into that.

    The new index fails if any of the old ones is out of bounds.
    """
    count = len(indices)
    strides, offset = _core.layout(view)
    axes = list(zip(view.shape[:count], strides, strict=False))
    lowest = sum(min(0, (size - 1) * stride) for size, stride in axes)
    span = 1 + sum((size - 1) * abs(stride) for size, stride in axes)
    zero = full((), 0, device=view.device)
    merged = zero - lowest
    for index, (size, stride) in zip(indices, axes, strict=True):
        checked = apply("gather", broadcast_to(zero, size), index)
        merged = merged + checked + cast(index, _dtypes.int64) % size * stride
    shape = (span if all(view.shape[:count]) else 0, *view.shape[count:])
    return _core.strided_view(view, shape, (1, *strides[count:]), offset + lowest, True), merged


def get(x: Array, key: object) -> Array:
    items = _items(key)
    if (mask := _whole_mask(x, items)) is not None:
        return apply("_compress", x, mask, count=_count(items[0]))
    picks = _Selection(x, items)
    can_pick = _core.has_op(x.device, "_pick")
    if len(picks.indices) == 1:
        [(axis, index)] = picks.indices.items()
        # A gather would copy a large index of another dtype, to cast it.
        if index.dtype is _dtypes.int64 or index.size <= SMALL or not can_pick:
            return apply("gather", picks.view, index, axis=axis)
    view, indices = picks.in_front(_MOST_INDICES if can_pick else 1)
    result = apply("_pick" if can_pick else "gather", view, *indices)
    if picks.place == 0:
        return result
    return moveaxis(result, range(len(picks.shape)), picks.axes_in_result())


def put(x: Array, key: object, value: ArrayLike) -> None:
    values, items = asarray(value, dtype=x.dtype, device=x.device), _items(key)
    if values.ndim < 2 and (mask := _whole_mask(x, items)) is not None:
        if values.size == 1:  # This needs no count, and so no wait.
            return _core.write_at(x, "_place_where", reshape(values, ()), mask)
        if values.size != (count := _count(items[0])):
            raise ValueError(f"{values.size} values do not suit a mask that chooses {count}")
        return _core.write_at(x, "_place_where", values, mask)
    if _core.has_op(x.device, "_place"):
        return write_at(x, "_place", tuple(items), values)
    # An older worker needs the position of each element in the storage.
    picks = _Selection(x, items)
    view, index = _merge_axes(*picks.in_front(len(picks.indices)))
    strides, offset = _core.layout(view)
    targets = index + offset
    for size, stride in zip(view.shape[1:], strides[1:], strict=True):
        targets = expand_dims(targets, -1) + positions(size, x.device) * stride
    return _core.scatter(x, targets, picks.arranged(values))


def write_at(x: Array, op: str, key: object, values: Array) -> None:
    """Writes to x[key] through "_place", or through an op such as "_add_at"."""
    items = _items(key)
    if all(map(_is_basic, items)):
        x, items = x[tuple(items)][None], _items(0)
    picks = _Selection(x, items)
    view, indices = picks.in_front(_MOST_INDICES)
    _core.write_at(view, op, picks.arranged(values), *indices)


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
