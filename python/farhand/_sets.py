"""Arrays as sets. Values come sorted, and the unique functions wait for their count."""

import math
from typing import NamedTuple

from ._axes import one_axis
from ._blockwise import blocks, by_blocks, finished
from ._core import Array, apply
from ._creation import cast, full, positions, zeros_like
from ._dtypes import is_complex, is_exact, result_type
from ._joining import concat
from ._operands import as_array, as_arrays
from ._ordering import order_by, sort_keys
from ._searching import argsort, flatnonzero, sort
from ._types import ArrayLike
from ._views import flatten, moveaxis, reshape


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class _Runs:
    """Items that are sorted into runs of equals. An item is a slice along the first axis."""

    def __init__(self, items: Array, order: Array | None, begins: Array) -> None:
        self._sorted, self._order, self._begins = items, order, begins

    def values(self) -> Array:
        return self._sorted[self._begins]

    def firsts(self) -> Array:
        """Where each run's first item was before the sort."""
        assert self._order is not None
        return self._order[self._begins]

    def numbers(self) -> Array:
        """Which run each item is in, in their order before the sort."""
        assert self._order is not None
        runs = apply("cumulative_sum", self._begins, axis=0) - 1
        return apply("scatter", runs, runs, self._order)

    def lengths(self) -> Array:
        end = full(1, self._begins.size, device=self._begins.device)
        bounds = concat([flatnonzero(self._begins), end])
        return bounds[1:] - bounds[:-1]


def _element_runs(x: ArrayLike, *, equal_nan: bool = False, keeps_order: bool = False) -> _Runs:
    """Only with `keeps_order` do they have firsts() and numbers()."""
    flat = flatten(x)
    order = argsort(flat) if keeps_order else None
    items = sort(flat) if order is None else flat[order]
    begins = full(flat.size, True, device=flat.device)
    for key in blocks(begins[1:]):
        earlier, later = items[:-1][key], items[1:][key]
        changes = later != earlier
        if equal_nan and not is_exact(flat.dtype):
            changes &= earlier == earlier
        begins[1:][key] = changes
    return _Runs(items, order, finished(begins))


def _slice_runs(x: Array) -> _Runs:
    """The slices are sorted as words are, and those that hold NaN are all distinct."""
    rows = reshape(x, (len(x), math.prod(x.shape[1:])))
    keys = [key for column in rows.T[::-1] for key in sort_keys(column)]
    order = order_by(keys) if keys else positions(len(x), x.device)
    rows = rows[order]
    changes = apply("sum", rows[1:] != rows[:-1], axes=(1,)) != 0
    begins = concat([full(min(len(x), 1), True, device=x.device), changes])
    return _Runs(reshape(rows, x.shape), order, begins)


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct values. Each NaN is distinct, here and in the other unique_* functions."""
    return _element_runs(x).values()


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    runs = _element_runs(x)
    return UniqueCountsResult(runs.values(), runs.lengths())


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct values, and the indices into them that rebuild `x`."""
    x = as_array(x)
    runs = _element_runs(x, keeps_order=True)
    return UniqueInverseResult(runs.values(), reshape(runs.numbers(), x.shape))


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """What unique_inverse() and unique_counts() give, and where each value first occurs."""
    x = as_array(x)
    runs = _element_runs(x, keeps_order=True)
    inverse = reshape(runs.numbers(), x.shape)
    return UniqueAllResult(runs.values(), runs.firsts(), inverse, runs.lengths())


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
) -> Array | tuple[Array, ...]:
    """The distinct values, or slices along an axis, and as asked the other parts of unique_all().

    With an axis, it sorts once for each element of a slice.
    """
    x = as_array(ar)
    axis = None if axis is None else one_axis(axis, x.ndim)
    if axis is None or x.ndim == 1:
        runs = _element_runs(x, equal_nan=equal_nan, keeps_order=return_index or return_inverse)
        parts = [runs.values()]
    else:
        runs = _slice_runs(moveaxis(x, axis, 0))
        parts = [moveaxis(runs.values(), 0, axis)]
    if return_index:
        parts.append(runs.firsts())
    if return_inverse:
        parts.append(reshape(runs.numbers(), x.shape if axis is None else x.shape[axis]))
    if return_counts:
        parts.append(runs.lengths())
    return tuple(parts) if len(parts) > 1 else parts[0]


def _distinct(x: ArrayLike, assume_unique: bool = False) -> Array:
    return flatten(x) if assume_unique else _element_runs(x, equal_nan=True).values()


def _merged(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool) -> Array:
    """The distinct values of each, sorted together."""
    return sort(concat([_distinct(x, assume_unique) for x in as_arrays(ar1, ar2)]))


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that are in either."""
    return _distinct(concat(as_arrays(ar1, ar2), None))


def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that are in both. `assume_unique` says that neither repeats a value."""
    both = _merged(ar1, ar2, assume_unique)
    return both[:-1][both[:-1] == both[1:]]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that are in just one of the two."""
    both = _merged(ar1, ar2, assume_unique)
    alone = full(both.size, True, device=both.device)
    alone[1:] = differs = both[1:] != both[:-1]
    alone[:-1] &= differs
    return both[alone]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values of `ar1` that are not in `ar2`, unsorted if `assume_unique`."""
    first, second = as_arrays(ar1, ar2)
    values = _distinct(first, assume_unique)
    return values[isin(values, second, invert=True)]


def isin(
    x1: ArrayLike, x2: ArrayLike, /, assume_unique: bool = False, invert: bool = False
) -> Array:
    """Whether each element of `x1` is among those of `x2`. `assume_unique` changes nothing."""
    if isinstance(x1, int | float | complex) or isinstance(x2, int | float | complex):
        matches = apply("equal", x1, x2)
        found = matches if isinstance(x2, int | float | complex) else apply("sum", matches) != 0
    else:
        x, members = as_arrays(x1, x2)
        if members.size == 0:
            found = zeros_like(x, dtype=bool)
        elif is_complex(x) or is_complex(members):
            found = _among_by_sorting(x, members)
        else:
            found = _among_by_searching(x, members)
    return ~found if invert else found


def _among_by_searching(x: Array, members: Array) -> Array:
    # Promotion would round a mix of int64 and uint64. An integer that a cast wraps finds some
    # member all the same, and then fails the exact comparison.
    exact = {x.dtype.kind, members.dtype.kind} <= {"i", "u"}
    ordered = sort(cast(members, None if exact else result_type(x, members)), None)

    def found(part: Array) -> Array:
        places = apply("searchsorted", ordered[:-1], cast(part, ordered.dtype))
        return part == apply("gather", ordered, places)

    return by_blocks(found, x)


def _among_by_sorting(x: Array, members: Array) -> Array:
    numbers = _element_runs(concat([x, members], axis=None), keeps_order=True).numbers()
    present = zeros_like(numbers, dtype=bool)
    present[numbers[x.size :]] = True
    return reshape(present[numbers[: x.size]], x.shape)
