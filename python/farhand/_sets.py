"""Arrays as sets. Values come sorted, and the unique functions wait for their count."""

import math
from typing import NamedTuple

from ._core import Array, apply
from ._creation import cast, full, zeros_like
from ._dtypes import is_complex, uint64
from ._joining import concat
from ._operands import as_array
from ._searching import argsort, flatnonzero, sort
from ._types import ArrayLike
from ._views import flatten, reshape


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
    """An array's elements, sorted into runs of equals."""

    def __init__(self, x: ArrayLike, equal_nan: bool = False) -> None:
        self.x = as_array(x)
        flat = flatten(self.x)
        if is_complex(flat):
            by_imaginary = argsort(apply("imag", flat))
            reals = apply("where", apply("isnan", flat), math.nan, apply("real", flat))
            self.order = by_imaginary[argsort(reals[by_imaginary])]
        else:
            self.order = argsort(flat)
        self.sorted = flat[self.order]
        first = full(min(flat.size, 1), True, device=flat.device)
        earlier = self.sorted[:-1]
        changes = self.sorted[1:] != earlier
        self.begins = concat([first, changes & (earlier == earlier) if equal_nan else changes])

    def values(self) -> Array:
        return self.sorted[flatnonzero(self.begins)]

    def numbers(self) -> Array:
        """Which run each element of the array is in."""
        runs = apply("cumulative_sum", self.begins, axis=0) - 1
        return reshape(apply("scatter", runs, runs, self.order), self.x.shape)

    def lengths(self, starts: Array) -> Array:
        return concat([starts, full(1, self.x.size, device=starts.device)])[1:] - starts


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct values. Each NaN is distinct, here and in the other unique_* functions."""
    return _Runs(x).values()


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    runs = _Runs(x)
    starts = flatnonzero(runs.begins)
    return UniqueCountsResult(runs.sorted[starts], runs.lengths(starts))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct values, and the indices into them that rebuild `x`."""
    runs = _Runs(x)
    return UniqueInverseResult(runs.values(), runs.numbers())


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """What unique_inverse() and unique_counts() give, and where each value first occurs."""
    runs = _Runs(x)
    starts = flatnonzero(runs.begins)
    return UniqueAllResult(
        runs.sorted[starts], runs.order[starts], runs.numbers(), runs.lengths(starts)
    )


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    *,
    equal_nan: bool = True,
) -> Array | tuple[Array, ...]:
    """The distinct values, and as asked the other parts of unique_all()."""
    runs = _Runs(ar, equal_nan)
    starts = flatnonzero(runs.begins)
    parts = [runs.sorted[starts]]
    parts += [runs.order[starts]] if return_index else []
    parts += [runs.numbers()] if return_inverse else []
    parts += [runs.lengths(starts)] if return_counts else []
    return tuple(parts) if len(parts) > 1 else parts[0]


def _distinct(x: ArrayLike) -> Array:
    return _Runs(x, equal_nan=True).values()


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that are in either."""
    return _distinct(concat([ar1, ar2], None))


def intersect1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that are in both."""
    both = sort(concat([_distinct(ar1), _distinct(ar2)]))
    return both[:-1][both[:-1] == both[1:]]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values of `ar1` that are not in `ar2`."""
    values = _distinct(ar1)
    return values[isin(values, as_array(ar2), invert=True)]


def isin(x1: ArrayLike, x2: ArrayLike, /, *, invert: bool = False) -> Array:
    """Whether each element of `x1` is among those of `x2`."""
    if isinstance(x1, int | float | complex) or isinstance(x2, int | float | complex):
        matches = apply("equal", x1, x2)
        found = matches if isinstance(x2, int | float | complex) else apply("sum", matches) != 0
    else:
        found = _among(as_array(x1), flatten(x2))
    return ~found if invert else found


def _among(x: Array, members: Array) -> Array:
    parts = [x, members]
    # Promotion would round a mix of these, so their bits are compared, and then their signs.
    mixed = {x.dtype.kind, members.dtype.kind} == {"i", "u"}
    numbers = _Runs(
        concat([cast(part, uint64) for part in parts] if mixed else parts, axis=None)
    ).numbers()
    present = zeros_like(numbers, dtype=bool)
    present[numbers[x.size :]] = members >= 0 if mixed else True
    found = reshape(present[numbers[: x.size]], x.shape)
    return found & (x >= 0) if mixed else found
