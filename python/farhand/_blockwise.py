"""Works through large arrays a block at a time, so that temporary arrays stay small."""

from collections.abc import Callable

from . import _core
from ._axes import along
from ._core import Array
from ._creation import empty
from ._views import broadcast_arrays

SMALL = 1 << 15  # Elements that are not worth cutting up.
_MOST_BLOCKS = 128  # Each costs a few ops.


def block_size(elements: int) -> int:
    return max(SMALL, -(-elements // _MOST_BLOCKS))


def blocks(x: Array) -> list[tuple[object, ...]]:
    """Keys that cut `x` along one axis. There is at least one."""
    count = -(-x.size // block_size(x.size))
    if count < 2:
        return [(...,)]
    length = next((size for size in x.shape if size >= count), max(x.shape))
    step = -(-length // count)
    return [along(x.shape.index(length), slice(i, i + step)) for i in range(0, length, step)]


def finished(result: Array) -> Array:
    """For a result that was written in blocks. If a write was refused, it stays failed."""
    return _core.copy(result)


def by_blocks(function: Callable[..., Array], *arrays: Array) -> Array:
    """function(*arrays), for an elementwise function."""
    first, *_ = spread = broadcast_arrays(*arrays)
    if first.size <= SMALL:
        return function(*arrays)
    result = None
    for key in blocks(first):
        part = function(*(x[key] for x in spread))
        if result is None:
            result = empty(first.shape, part.dtype, device=part.device)
        result[key] = part
    assert result is not None
    return finished(result)
