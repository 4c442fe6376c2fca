"""Builds an array from pieces that are written out: block(), r_ and c_."""

from typing import Any

from ._core import Array
from ._creation import array
from ._indices import slice_values
from ._joining import concat
from ._operands import as_arrays, promoted
from ._views import moveaxis


def _depth(nested: Any) -> int:
    if isinstance(nested, tuple):
        raise TypeError("block takes nested lists, not tuples")
    if not isinstance(nested, list):
        return 0
    depths = set(map(_depth, nested))
    if len(depths) != 1:
        raise ValueError("block takes lists that are not empty, and are all nested equally deep")
    return depths.pop() + 1


def _assembled(nested: Any, depth: int) -> Array:
    parts = as_arrays(*nested) if depth == 1 else [_assembled(each, depth - 1) for each in nested]
    ndim = max(depth, *(part.ndim for part in parts))
    return concat([array(part, copy=None, ndmin=ndim) for part in parts], -depth)


def block(arrays: Any) -> Array:
    """Joins the innermost lists along the last axis, those around them along the one before..."""
    depth = _depth(arrays)
    return _assembled(arrays, depth) if depth else array(arrays)


class _Joiner:
    """Subscripted with arrays, numbers and slices, it joins them. A slice is as in mgrid.

    A first item such as "0,2,-1" gives the axis, the least number of axes, and the place of a
    piece's own axes among them.
    """

    def __init__(self, *defaults: int) -> None:
        self._defaults = defaults

    def __getitem__(self, key: Any) -> Array:
        items = list(key) if isinstance(key, tuple) else [key]
        has_settings = bool(items) and isinstance(items[0], str)
        settings = tuple(map(int, items.pop(0).split(","))) if has_settings else ()
        axis, ndmin, place = settings + self._defaults[len(settings) :]
        values = (slice_values(item) if isinstance(item, slice) else item for item in items)
        return concat([_with_axes(part, ndmin, place) for part in promoted(*values)], axis)


def _with_axes(x: Array, ndmin: int, place: int) -> Array:
    if x.ndim >= ndmin:
        return x
    first = place if place >= 0 else place + ndmin - x.ndim + 1
    return moveaxis(
        array(x, copy=None, ndmin=ndmin), range(-x.ndim, 0), range(first, first + x.ndim)
    )


r_ = _Joiner(0, 1, -1)
c_ = _Joiner(-1, 2, 0)
