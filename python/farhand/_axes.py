"""Checks the shapes and axes that callers give."""

import operator
from collections.abc import Iterable

from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ._core import Array
from ._types import Ints


def as_ints(given: Ints) -> tuple[int, ...]:
    if isinstance(given, Array):  # One fetch, rather than one for each element.
        given = given.tolist()
    # A 0-d array claims to be iterable.
    if isinstance(given, Iterable) and getattr(given, "ndim", 1) != 0:
        return tuple(map(operator.index, given))
    return (operator.index(given),)  # type: ignore[arg-type]


def one_axis(axis: int, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim)


def some_axes(axis: Ints | None, ndim: int) -> tuple[int, ...]:
    """None means all."""
    return tuple(range(ndim)) if axis is None else normalize_axis_tuple(as_ints(axis), ndim)


def along(axis: int, item: object) -> tuple[object, ...]:
    """The key that applies `item` to one axis, which must not be negative."""
    return (*[slice(None)] * axis, item, ...)
