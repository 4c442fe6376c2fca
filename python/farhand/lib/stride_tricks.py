"""Read-only views whose elements may overlap."""

import math
from collections.abc import Sequence

from .. import _core
from .._axes import as_ints, one_axis
from .._core import Array
from .._operands import as_array
from .._types import ArrayLike, Ints

__all__ = ["as_strided", "sliding_window_view"]


def sliding_window_view(
    x: ArrayLike, window_shape: Ints, axis: Ints | None = None, *, writeable: bool = False
) -> Array:
    """Every window of a shape along some axes, or all. A window's own axes come last."""
    x, sizes = as_array(x), as_ints(window_shape)
    axes = range(x.ndim) if axis is None else [one_axis(each, x.ndim) for each in as_ints(axis)]
    if writeable:
        raise ValueError("a view of overlapping windows cannot be written")
    if len(sizes) != len(axes):
        raise ValueError(f"a window of shape {sizes} does not suit {len(axes)} axes")
    counts, (strides, offset) = list(x.shape), _core.layout(x)
    for each, size in zip(axes, sizes, strict=True):
        if not 0 <= size <= counts[each]:
            raise ValueError(f"a window of shape {sizes} does not fit in shape {x.shape}")
        counts[each] -= size - 1
    return _core.strided_view(
        x, (*counts, *sizes), (*strides, *(strides[each] for each in axes)), offset
    )


def as_strided(
    x: ArrayLike,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    *,
    writeable: bool = True,
) -> Array:
    """A view with this shape and these strides in bytes, read-only whatever `writeable` says.

    It must lie between the first and the last element of `x` in memory.
    """
    x = as_array(x)
    own, offset = _core.layout(x)
    sizes = x.shape if shape is None else as_ints(shape)
    if strides is None:
        dense = tuple(math.prod(sizes[axis + 1 :]) for axis in range(len(sizes)))
        steps = own if shape is None else dense
    elif any(stride % x.itemsize for stride in as_ints(strides)):
        raise ValueError(f"strides {strides} are not multiples of the {x.itemsize}-byte element")
    else:
        steps = tuple(stride // x.itemsize for stride in as_ints(strides))
    if len(steps) != len(sizes) or min(sizes, default=0) < 0:
        raise ValueError(f"shape {sizes} and strides {strides} do not describe an array")
    (low, high), (lowest, highest) = _extent(sizes, steps), _extent(x.shape, own)
    if 0 not in sizes and (x.size == 0 or low < lowest or high > highest):
        raise ValueError(f"shape {sizes} and strides {strides} reach outside the array")
    return _core.strided_view(x, sizes, steps, offset)


def _extent(sizes: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and highest positions of a view's elements, from that of its first."""
    reaches = [(size - 1) * stride for size, stride in zip(sizes, strides, strict=True)]
    return sum(min(reach, 0) for reach in reaches), sum(max(reach, 0) for reach in reaches)
