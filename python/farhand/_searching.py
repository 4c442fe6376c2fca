"""Searching and sorting."""

import operator
from typing import Literal

from ._core import Array, apply
from ._creation import asarray, count_to
from ._dtypes import iinfo
from ._elementwise import truth
from ._operands import as_array
from ._types import ArrayLike
from ._views import flatten


def argmax(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first largest element or NaN. With no axis, into the flattened array."""
    return apply(
        "argmax", x, axis=None if axis is None else operator.index(axis), keepdims=bool(keepdims)
    )


def argmin(x: ArrayLike, /, *, axis: int | None = None, keepdims: bool = False) -> Array:
    """The index of the first smallest element or NaN. With no axis, into the flattened array."""
    return apply(
        "argmin", x, axis=None if axis is None else operator.index(axis), keepdims=bool(keepdims)
    )


def sort(
    x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Array:
    """A sorted copy. It is always stable, and NaN counts as the largest value."""
    return apply("sort", x, axis=operator.index(axis), descending=bool(descending))


def argsort(
    x: ArrayLike, /, *, axis: int = -1, descending: bool = False, stable: bool = True
) -> Array:
    """The indices that sort() would pick."""
    return apply("argsort", x, axis=operator.index(axis), descending=bool(descending))


def _holds(x: Array, number: int) -> bool:
    return x.dtype.kind not in "iu" or iinfo(x).min <= number <= iinfo(x).max


def searchsorted(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    *,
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


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """`x1` where the condition holds, and `x2` elsewhere."""
    return apply("where", truth(condition), x1, x2)


def flat_nonzero(x: Array) -> Array:
    seen = apply("cumulative_sum", flatten(truth(x)), axis=0)
    return apply("searchsorted", seen, count_to(int(seen[-1]) if x.size else 0, x.device))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero. It waits for their count."""
    x = as_array(x)
    if x.ndim == 0:
        raise ValueError("nonzero is not defined for a 0-d array")
    indices = [flat_nonzero(x)]
    for size in x.shape[:0:-1]:
        indices[:1] = indices[0] // size, indices[0] % size
    return tuple(indices)
