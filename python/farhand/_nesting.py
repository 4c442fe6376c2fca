"""Joins lists that hold Farhand arrays on the worker. NumPy would fetch each array in them."""

import itertools
from abc import ABC, abstractmethod
from collections import deque
from typing import Any

from . import _core
from ._core import Array, Device, apply
from ._inputs import HOST_TYPES, as_numpy
from ._transfer import move, upload_plain
from ._types import DType


class Wrapper(ABC):
    """An object that stands for an array wherever one is expected, as x.flat does."""

    @abstractmethod
    def _elements(self) -> Array: ...

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._elements().__array__(dtype, copy)


def first_array(obj: object) -> Array | None:
    """`obj` if it is an array, or else the first array in its nested lists."""
    if isinstance(obj, Array):
        return obj
    if isinstance(obj, Wrapper):
        return obj._elements()
    if not isinstance(obj, list | tuple | deque) or _core.holds_only(obj, HOST_TYPES):
        return None
    return next((found for found in map(first_array, obj) if found is not None), None)


def join_nested(obj: Any, dtype: DType | None, device: Device) -> Array:
    """The array that `obj` spells out. first_array() must have found an array in it."""
    if isinstance(obj, Wrapper):
        obj = _core.copy(obj._elements())
    if isinstance(obj, Array):
        suits = dtype is None or dtype is obj.dtype
        return move(obj if suits else apply("cast", obj, dtype=dtype), device)
    parts = []
    for on_host, items in itertools.groupby(obj, lambda item: first_array(item) is None):
        if on_host:
            parts.append(upload_plain(as_numpy(list(items), dtype), device))
        else:
            parts += [join_nested(item, dtype, device)[None] for item in items]
    return apply("concat", *parts)
