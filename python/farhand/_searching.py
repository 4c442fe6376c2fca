"""Searching and sorting."""

import operator
from typing import Literal, overload

from ._axes import as_ints, one_axis
from ._core import Array, apply
from ._creation import asarray, count_to
from ._dtypes import iinfo
from ._elementwise import truth
from ._joining import stack
from ._operands import as_array, as_arrays
from ._out import exactly_into
from ._types import ArrayLike, Ints
from ._views import flatten


def _locate(op: str, x: ArrayLike, axis: int | None, out: Array | None, keepdims: bool) -> Array:
    axis = None if axis is None else operator.index(axis)
    return exactly_into(out, apply(op, x, axis=axis, keepdims=bool(keepdims)))


def argmax(
    x: ArrayLike, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the first largest element or NaN. With no axis, into the flattened array."""
    return _locate("argmax", x, axis, out, keepdims)


def argmin(
    x: ArrayLike, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The index of the first smallest element or NaN. With no axis, into the flattened array."""
    return _locate("argmin", x, axis, out, keepdims)


def _order(op: str, x: ArrayLike, axis: int | None, descending: bool) -> Array:
    x, axis = (flatten(x), 0) if axis is None else (x, operator.index(axis))
    return apply(op, x, axis=axis, descending=bool(descending))


def sort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """A sorted copy. It is stable whatever the `kind`, and NaN counts as the largest value."""
    return _order("sort", x, axis, descending)


def argsort(
    x: ArrayLike,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool = True,
) -> Array:
    """The indices that sort() would pick."""
    return _order("argsort", x, axis, descending)


def _check_ranks(x: Array, kth: Ints, axis: int | None) -> None:
    size = x.size if axis is None else x.shape[one_axis(axis, x.ndim)]
    if x.size > 0 and not all(-size <= rank < size for rank in as_ints(kth)):
        raise ValueError(f"kth {kth} is out of bounds for {size} elements")


def partition(a: ArrayLike, kth: Ints, axis: int | None = -1) -> Array:
    """A copy whose `kth` elements are in their sorted places, between smaller and larger ones."""
    x = as_array(a)
    _check_ranks(x, kth, axis)
    return sort(x, axis)


def argpartition(a: ArrayLike, kth: Ints, axis: int | None = -1) -> Array:
    """The indices that partition() would pick."""
    x = as_array(a)
    _check_ranks(x, kth, axis)
    return argsort(x, axis)


def _holds(x: Array, number: int) -> bool:
    return x.dtype.kind not in "iu" or iinfo(x).min <= number <= iinfo(x).max


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    side: Literal["left", "right"] = "left",
    sorter: ArrayLike | None = None,
) -> Array:
    """Where each of `x2` would go in the vector `x1`, which is sorted or which `sorter` sorts."""
    if side not in ("left", "right"):
        raise ValueError(f'side must be "left" or "right", not {side!r}')
    ordered = as_array(x1) if sorter is None else apply("gather", x1, sorter)
    if isinstance(x2, int) and not _holds(ordered, x2):
        x2 = asarray(x2, device=ordered.device)
    return apply("searchsorted", ordered, x2, right=side == "right")


def digitize(x: ArrayLike, bins: ArrayLike, right: bool = False) -> Array:
    """The number of the bin of each element, between edges that must rise or fall."""
    x, edges = as_arrays(x, bins)
    if edges.ndim != 1:
        raise ValueError(f"bins must be a vector, not of shape {edges.shape}")
    side: Literal["left", "right"] = "left" if right else "right"
    if edges.size < 2:
        return searchsorted(edges, x, side)
    falling = edges[0] > edges[-1]
    numbers = searchsorted(where(falling, edges[::-1], edges), x, side)
    return where(falling, edges.size - numbers, numbers)


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array: ...
def where(
    condition: ArrayLike, x1: ArrayLike | None = None, x2: ArrayLike | None = None, /
) -> Array | tuple[Array, ...]:
    """`x1` where the condition holds, and `x2` elsewhere. With neither, nonzero()."""
    if x1 is None and x2 is None:
        return nonzero(condition)
    if x1 is None or x2 is None:
        raise ValueError("where takes both x1 and x2, or neither")
    return apply("where", truth(condition), x1, x2)


def flatnonzero(a: ArrayLike) -> Array:
    """nonzero() of the flattened array."""
    x = as_array(a)
    seen = apply("cumulative_sum", flatten(truth(x)), axis=0)
    return apply("searchsorted", seen, count_to(int(seen[-1]) if x.size else 0, x.device))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero. It waits for their count."""
    x = as_array(x)
    if x.ndim == 0:
        raise ValueError("nonzero is not defined for a 0-d array")
    indices = [flatnonzero(x)]
    for size in x.shape[:0:-1]:
        indices[:1] = indices[0] // size, indices[0] % size
    return tuple(indices)


def argwhere(a: ArrayLike) -> Array:
    """A row of indices for each element that is not zero. It waits for their count."""
    x = as_array(a)
    return stack(nonzero(x), 1) if x.ndim > 0 else argwhere(x[None])[:, :0]
