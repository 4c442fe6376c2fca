"""Functions that return views. They issue no op, unless reshape must copy."""

import math
import operator
from collections.abc import Sequence

import numpy as np

from . import _core
from ._axes import along, as_ints, one_axis, some_axes
from ._core import Array
from ._transfer import as_array
from ._types import ArrayLike, Ints


def _with_axes(x: Array, axes: Sequence[int | None]) -> Array:
    """Picks axes by number; None makes one of size 1."""
    shape = x.shape
    strides, offset = _core.layout(x)
    sizes = [1 if axis is None else shape[axis] for axis in axes]
    return _core.view(x, sizes, [0 if a is None else strides[a] for a in axes], offset, True)


def permute_dims(x: ArrayLike, /, axes: Sequence[int]) -> Array:
    """Puts the axes in the order given."""
    x = as_array(x)
    order = some_axes(axes, x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"axes {tuple(axes)} do not cover shape {x.shape}")
    return _with_axes(x, order)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """Swaps the last two axes."""
    x = as_matrices(x)
    return _with_axes(x, [*range(x.ndim - 2), -1, -2])


def as_matrices(x: ArrayLike) -> Array:
    x = as_array(x)
    if x.ndim < 2:
        raise ValueError(f"shape {x.shape} is not that of matrices")
    return x


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """A read-only view of each matrix's diagonal, `offset` places above the main one."""
    offset = operator.index(offset)
    corner = as_matrices(x)[..., max(-offset, 0) :, max(offset, 0) :]
    (*strides, down, across), start = _core.layout(corner)
    shape = [*corner.shape[:-2], min(corner.shape[-2:])]
    return _core.view(corner, shape, [*strides, down + across], start, False)


def moveaxis(x: ArrayLike, source: Ints, destination: Ints, /) -> Array:
    """Moves some axes, and keeps the rest in order."""
    x = as_array(x)
    sources, places = some_axes(source, x.ndim), some_axes(destination, x.ndim)
    if len(sources) != len(places):
        raise ValueError("source and destination must name as many axes")
    order = [axis for axis in range(x.ndim) if axis not in sources]
    for place, axis in sorted(zip(places, sources, strict=True)):
        order.insert(place, axis)
    return _with_axes(x, order)


def expand_dims(x: ArrayLike, /, axis: Ints = 0) -> Array:
    """Adds axes of size 1, at these places in the result."""
    x = as_array(x)
    ndim = x.ndim + len(as_ints(axis))
    added, old = some_axes(axis, ndim), iter(range(x.ndim))
    return _with_axes(x, [None if place in added else next(old) for place in range(ndim)])


def squeeze(x: ArrayLike, /, axis: Ints) -> Array:
    """Removes axes of size 1."""
    x = as_array(x)
    removed = some_axes(axis, x.ndim)
    if any(x.shape[each] != 1 for each in removed):
        raise ValueError(f"cannot squeeze axis {axis} of shape {x.shape}: its size is not 1")
    return _with_axes(x, [each for each in range(x.ndim) if each not in removed])


def flip(x: ArrayLike, /, *, axis: Ints | None = None) -> Array:
    """Reverses some axes, or all."""
    x = as_array(x)
    flipped = some_axes(axis, x.ndim)
    return x[*(slice(None, None, -1 if each in flipped else 1) for each in range(x.ndim)), ...]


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
    x, shape = as_array(x), as_ints(shape)
    if broadcast_shapes(x.shape, shape) != shape:
        raise ValueError(f"shape {x.shape} does not broadcast to {shape}")
    strides, offset = _core.layout(x)
    kept = [0 if size == 1 else stride for size, stride in zip(x.shape, strides, strict=True)]
    return _core.view(x, shape, [0] * (len(shape) - x.ndim) + kept, offset, False)


def broadcast_arrays(*arrays: ArrayLike) -> tuple[Array, ...]:
    """Broadcasts the arrays to one shape."""
    given = [as_array(x) for x in arrays]
    shape = broadcast_shapes(*(x.shape for x in given))
    return tuple(x if x.shape == shape else broadcast_to(x, shape) for x in given)


def reshape(x: ArrayLike, /, shape: Ints, *, copy: bool | None = None) -> Array:
    """The same elements in another shape, one of whose sizes may be -1. A view if it can be."""
    x, wanted = as_array(x), as_ints(shape)
    known = math.prod(size for size in wanted if size != -1)
    sizes = [x.size // known if size == -1 and known else size for size in wanted]
    if wanted.count(-1) > 1 or min(sizes, default=0) < 0 or math.prod(sizes) != x.size:
        raise ValueError(f"cannot reshape an array of shape {x.shape} into {wanted}")
    strides = None if copy else _reshaped_strides(x, sizes)
    if strides is not None:
        return _core.view(x, sizes, strides, _core.layout(x)[1], True)
    if copy is False:
        raise ValueError(f"this view cannot be given shape {wanted} without a copy")
    return reshape(_core.copy(x), sizes)


def _reshaped_strides(x: Array, shape: Sequence[int]) -> list[int] | None:
    """None if some new axis would straddle a jump in memory."""
    strides = [0] * len(shape)
    if x.size == 0:
        return strides
    old = [pair for pair in zip(x.shape, _core.layout(x)[0], strict=True) if pair[0] != 1]
    # From the inside out: `left` evenly spaced elements are yet to be dealt to new axes.
    left, stride = 1, 0
    for axis in reversed(range(len(shape))):
        while left % shape[axis] != 0:
            size, outer_stride = old.pop()
            if left == 1:
                stride = outer_stride
            elif outer_stride != stride * left:
                return None
            left *= size
        strides[axis] = stride
        left, stride = left // shape[axis], stride * shape[axis]
    return strides


def flatten(x: ArrayLike) -> Array:
    return reshape(x, -1)
