"""Functions that return views. They issue no op, unless reshape must copy."""

import math
import operator
from collections.abc import Sequence
from typing import Literal

import numpy as np

from . import _core
from ._axes import along, as_ints, one_axis, some_axes
from ._core import Array
from ._nesting import first_array
from ._operands import as_array
from ._types import ArrayLike, Ints, Order


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """Puts the axes in the order given."""
    x = as_array(x)
    order = some_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"axes {tuple(axes)} do not cover shape {x.shape}")
    return _core.pick_axes(x, order)


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """Puts the axes in the order given, or reverses them."""
    x = as_array(a)
    return permute_dims(x, range(x.ndim)[::-1] if axes is None else axes)


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """Exchanges two axes."""
    x = as_array(a)
    order, i, j = list(range(x.ndim)), one_axis(axis1, x.ndim), one_axis(axis2, x.ndim)
    order[i], order[j] = j, i
    return _core.pick_axes(x, order)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swaps the last two axes."""
    x = as_matrices(x)
    return _core.pick_axes(x, [*range(x.ndim - 2), -1, -2])


def as_matrices(x: ArrayLike) -> Array:
    x = as_array(x)
    if x.ndim < 2:
        raise ValueError(f"shape {x.shape} is not that of matrices")
    return x


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of each matrix's diagonal, `offset` places above the main one."""
    offset = operator.index(offset)
    corner = as_matrices(x)[..., max(-offset, 0) :, max(offset, 0) :]
    return _core.diagonal(corner, False)


def moveaxis(x: ArrayLike, /, source: Ints, destination: Ints) -> Array:
    """Moves some axes, and keeps the rest in order."""
    x = as_array(x)
    sources, places = some_axes(source, x.ndim), some_axes(destination, x.ndim)
    if len(sources) != len(places):
        raise ValueError("source and destination must name as many axes")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return _core.pick_axes(x, order)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """Moves an axis to just before the axis that is now at `start`."""
    x = as_array(a)
    axis, start = one_axis(axis, x.ndim), start if start == x.ndim else one_axis(start, x.ndim)
    return moveaxis(x, axis, start - (axis < start))


def expand_dims(x: ArrayLike, /, axis: Ints = 0) -> Array:
    """Adds axes of size 1, at these places in the result."""
    x = as_array(x)
    ndim = x.ndim + len(as_ints(axis))
    added, old = some_axes(axis, ndim), iter(range(x.ndim))
    return _core.pick_axes(x, [None if place in added else next(old) for place in range(ndim)])


def squeeze(x: ArrayLike, /, axis: Ints | None = None) -> Array:
    """Removes some axes of size 1, or all of them."""
    x = as_array(x)
    axis = [each for each, size in enumerate(x.shape) if size == 1] if axis is None else axis
    removed = some_axes(axis, x.ndim)
    if any(x.shape[each] != 1 for each in removed):
        raise ValueError(f"cannot squeeze axis {axis} of shape {x.shape}: its size is not 1")
    return _core.pick_axes(x, [each for each in range(x.ndim) if each not in removed])


def flip(x: ArrayLike, /, axis: Ints | None = None) -> Array:
    """Reverses some axes, or all."""
    x = as_array(x)
    flipped = some_axes(axis, x.ndim)
    return x[*(slice(None, None, -1 if each in flipped else 1) for each in range(x.ndim)), ...]


def flipud(m: ArrayLike) -> Array:
    """Reverses the first axis."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Array:
    """Reverses the second axis."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """Turns `k` quarters, from the first of two axes towards the second."""
    x = as_array(m)
    first, second = some_axes(axes, x.ndim)
    for _ in range(k % 4):
        x = swapaxes(flip(x, second), first, second)
    return x[...]


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """Splits an array into its slices along an axis."""
    x = as_array(x)
    axis = one_axis(axis, x.ndim)
    return tuple(x[along(axis, i)] for i in range(x.shape[axis]))


def broadcast_shapes(*shapes: Ints) -> tuple[int, ...]:
    """The shape to which all of these broadcast."""
    return tuple(np.broadcast_shapes(*shapes))


def broadcast_to(x: ArrayLike, /, shape: Ints) -> Array:
    """A read-only view that repeats `x` to fill a shape."""
    return _core.broadcast(as_array(x), as_ints(shape))


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Broadcasts the arrays to one shape."""
    given = [as_array(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in given)


def reshape(
    x: ArrayLike, /, shape: Ints, order: Literal["C", "F"] = "C", *, copy: bool | None = None
) -> Array:
    """The same elements in another shape, one of whose sizes may be -1. A view if it can be.

    With the order "F", the first axis counts fastest, in both shapes.
    """
    x, wanted = as_array(x), as_ints(shape)
    if order == "F":
        return transpose(reshape(transpose(x), wanted[::-1], copy=copy))
    if order != "C":
        raise ValueError(f'order must be "C" or "F", not {order!r}')
    view = _core.try_reshape(x, wanted)
    if view is not None and not copy:
        return view
    if copy is False:
        raise ValueError(f"this view cannot be given shape {wanted} without a copy")
    return reshape(_core.copy(x), wanted)


def flatten(x: ArrayLike) -> Array:
    return reshape(x, -1)


def as_line(x: ArrayLike, axis: int, ndim: int) -> Array:
    """The elements along one of `ndim` axes. The others have size 1."""
    return reshape(x, [-1 if each == axis else 1 for each in range(ndim)])


def ravel(a: ArrayLike, order: Literal["C", "F"] = "C") -> Array:
    """The elements as a vector. A view if they lie in that order, with no gaps."""
    x = reshape(a, -1, order)
    return x if x.size < 2 or _core.layout(x)[0] == (1,) else _core.copy(x)


def in_order(x: Array, order: Order) -> Array:
    """`x` itself, unless it must be copied to lie without gaps in the order "C" or "F"."""
    if order is None or order in ("K", "A"):
        return x
    if order not in ("C", "F"):
        raise ValueError(f'order must be "C", "F", "A" or "K", not {order!r}')
    rows = x if order == "C" else transpose(x)
    line = _core.try_reshape(rows, (-1,))
    if x.size < 2 or (line is not None and _core.layout(line)[0] == (1,)):
        return x
    return _core.copy(x) if order == "C" else transpose(_core.copy(rows))


def merge_axes_last(x: Array, axes: Sequence[int]) -> Array:
    """With one last axis in the place of these, which must not be negative."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    sizes = [*(x.shape[axis] for axis in kept), math.prod(x.shape[axis] for axis in axes)]
    return reshape(permute_dims(x, [*kept, *axes]), sizes)


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The size of each axis."""
    return np.shape(a) if first_array(a) is None else as_array(a).shape


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: int | None = None) -> int:
    """The number of elements, in all or along an axis."""
    return math.prod(shape(a)) if axis is None else shape(a)[axis]
