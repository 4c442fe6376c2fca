"""Searching and sorting."""

import operator
from typing import Literal, overload

from . import _core
from ._axes import as_ints, one_axis, some_axes
from ._blockwise import SMALL, by_blocks
from ._core import Array, apply
from ._creation import asarray, zeros
from ._dtypes import iinfo, int64, is_complex, result_type
from ._elementwise import truth
from ._indexing import take_along_axis
from ._joining import stack
from ._masks import chosen_indices, chosen_positions
from ._operands import as_array, as_arrays
from ._ordering import complex_extreme, order_by, sort_keys
from ._out import exactly_into
from ._types import ArrayLike, Ints
from ._views import flatten

_MOST_RANKS = 32  # The longest list that an op's attribute holds.


def _locate(op: str, x: ArrayLike, axis: int | None, out: Array | None, keepdims: bool) -> Array:
    axis = None if axis is None else operator.index(axis)
    if is_complex(x := as_array(x)):
        return exactly_into(out, complex_extreme(op, x, some_axes(axis, x.ndim), keepdims))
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
    x, axis = (flatten(x), 0) if axis is None else (as_array(x), operator.index(axis))
    if is_complex(x):
        order = order_by(sort_keys(x), axis, bool(descending))
        return order if op == "argsort" else take_along_axis(x, order, axis)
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


def _partition(sorting_op: str, op: str, a: ArrayLike, kth: Ints, axis: int | None) -> Array:
    x = flatten(a) if axis is None else as_array(a)
    axis = one_axis(axis or 0, x.ndim)
    size, ranks = x.shape[axis], as_ints(kth)
    if x.size > 0 and not all(-size <= rank < size for rank in ranks):
        raise ValueError(f"kth {kth} is out of bounds for {size} elements")
    if x.size == 0 or len(set(ranks)) > _MOST_RANKS or not _core.has_op(x.device, op):
        return apply(sorting_op, x, axis=axis)
    return apply(op, x, axis=axis, ranks=tuple(sorted({rank % size for rank in ranks})))


def partition(a: ArrayLike, kth: Ints, axis: int | None = -1) -> Array:
    """A copy whose `kth` elements are in their sorted places, between smaller and larger ones."""
    return _partition("sort", "_partition", a, kth, axis)


def argpartition(a: ArrayLike, kth: Ints, axis: int | None = -1) -> Array:
    """Indices that partition the array."""
    return _partition("argsort", "_argpartition", a, kth, axis)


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
    x, right = as_array(x1), side == "right"
    if isinstance(x2, int) and not _holds(x, x2):
        x2 = asarray(x2, device=x.device)
    if sorter is None:
        return apply("searchsorted", x, x2, right=right)
    order = asarray(sorter, device=x.device)
    dtype = result_type(x, x2) if isinstance(x2, int | float) else None
    values = asarray(x2, dtype, device=x.device)
    # A sorted copy is quicker, but may be far larger than the result.
    if x.shape == order.shape == (x.size,) and x.size > max(SMALL, 8 * values.size // x.itemsize):
        return by_blocks(lambda part: _bisect(x, order, part, right), values)
    return apply("searchsorted", apply("gather", x, order), values, right=right)


def _bisect(x: Array, order: Array, values: Array, right: bool) -> Array:
    """searchsorted() in x[order], which it does not make."""
    passed, length = zeros(values.shape, int64, device=x.device), x.size
    while length > 0:
        probes = apply("gather", x, apply("gather", order, passed + length // 2))
        low, high = (values, probes) if right else (probes, values)
        is_less = ~apply("greater_equal", low, high) & (low == low)  # NaN is the largest.
        passed = apply("where", is_less != right, passed + (length + 1) // 2, passed)
        length //= 2
    return passed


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
    numbers *= where(falling, -1, 1)
    numbers += where(falling, edges.size, 0)
    return numbers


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
    chooses = truth(condition)
    if isinstance(chooses, Array) and isinstance(x1, Array) and isinstance(x2, Array):
        dtype = x1.dtype if x1.dtype is x2.dtype else result_type(x1, x2)
        if dtype is not x1.dtype and dtype is not x2.dtype:  # Both would be copied by a cast.
            return by_blocks(lambda *parts: apply("where", *parts), chooses, x1, x2)
    return apply("where", chooses, x1, x2)


def flatnonzero(a: ArrayLike) -> Array:
    """nonzero() of the flattened array."""
    return chosen_positions(as_array(a))


def nonzero(x: ArrayLike, /) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero. It waits for their count."""
    x = as_array(x)
    if x.ndim == 0:
        raise ValueError("nonzero is not defined for a 0-d array")
    return chosen_indices(x)


def argwhere(a: ArrayLike) -> Array:
    """A row of indices for each element that is not zero. It waits for their count."""
    x = as_array(a)
    return stack(nonzero(x), 1) if x.ndim > 0 else argwhere(x[None])[:, :0]
