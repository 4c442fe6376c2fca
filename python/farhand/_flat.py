"""An array as one row-major sequence: x.flat and resize()."""

import math
from typing import Any

import numpy as np

from . import _core
from ._axes import as_ints
from ._core import Array
from ._creation import asarray, zeros_like
from ._joining import tile
from ._nesting import Wrapper
from ._types import ArrayLike, Ints
from ._views import flatten, reshape


def resize(a: ArrayLike, new_shape: Ints) -> Array:
    """A new array, filled with the elements over and over, or with zeros if there are none."""
    x, shape = flatten(a), as_ints(new_shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"shape {shape} has a negative size")
    if x.size == 0:
        return zeros_like(x, shape=shape)
    count = math.prod(shape)
    return reshape(tile(x, -(-count // x.size))[:count], shape)


class Flat(Wrapper):
    """An array's elements in row-major order, to index, write and iterate over."""

    def __init__(self, base: Array) -> None:
        self.base, self.index = base, 0

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> "Flat":
        return self

    def __next__(self) -> Array:
        if self.index == len(self):
            raise StopIteration
        self.index += 1
        return self[self.index - 1]

    def __getitem__(self, key: Any) -> Array:
        if type(key) is int:  # A flattened copy would cost the whole array.
            return self.base[self._unravelled(key)]
        return _core.copy(flatten(self.base)[key])

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        if type(key) is int:
            self.base[self._unravelled(key)] = value
            return
        view = _core.try_reshape(self.base, (-1,))
        line = flatten(self.base) if view is None else view
        new = asarray(value, line.dtype, device=line.device)
        if new.size > 0:
            line[key] = new if new.ndim == 0 else resize(new, line[key].shape)
        if view is None:
            self.base[...] = reshape(line, self.base.shape)

    def __eq__(self, other: Any) -> Any:
        return self._elements() == (other._elements() if isinstance(other, Flat) else other)

    def __ne__(self, other: Any) -> Any:
        return ~(self == other)

    def _elements(self) -> Array:
        return flatten(self.base)

    def copy(self) -> Array:
        """The elements as a new vector."""
        return self[:]

    def _unravelled(self, index: int) -> tuple[int, ...]:
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of bounds for size {len(self)}")
        return tuple(map(int, np.unravel_index(index % len(self), self.base.shape)))
