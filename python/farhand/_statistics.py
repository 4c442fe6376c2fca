"""Averages, covariances and quantiles."""

import math

import numpy as np

from . import _dtypes
from ._axes import some_axes
from ._core import Array, apply
from ._creation import asarray, cast, full
from ._dtypes import is_complex, is_exact, result_type
from ._elementwise import clip, conj, isnan, real, sqrt
from ._indexing import take_along_axis
from ._inputs import as_numpy
from ._joining import concat, stack
from ._matrices import diagonal
from ._operands import as_array, as_arrays
from ._reductions import count_nonzero, max, mean, min, sum
from ._searching import partition, sort, where
from ._types import ArrayLike, Ints
from ._views import broadcast_to, expand_dims, merge_axes_last, moveaxis, reshape, squeeze

# For each method of quantile(), the position that it reads, given the exact one.
_ROUNDINGS = {"lower": "floor", "higher": "ceil", "nearest": "round"}
_METHODS = ("linear", "midpoint", *_ROUNDINGS)


def ptp(a: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The largest element less the smallest."""
    x = as_array(a)
    return max(x, axis, keepdims=keepdims) - min(x, axis, keepdims=keepdims)


def average(
    a: ArrayLike,
    axis: Ints | None = None,
    weights: ArrayLike | None = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Array | tuple[Array, Array]:
    """The weighted mean, and if `returned` the weights' sum. It does not check that sum for 0."""
    x = as_array(a)
    axes = some_axes(axis, x.ndim)
    if weights is None:
        result = mean(x, axes, keepdims=keepdims)
        total = full((), math.prod(x.shape[each] for each in axes), result.dtype, device=x.device)
    else:
        w = asarray(weights, device=x.device)
        if w.shape != x.shape:
            if axis is None:
                raise TypeError(f"weights of shape {w.shape} need an axis of shape {x.shape}")
            if w.shape != tuple(x.shape[each] for each in axes):
                raise ValueError(f"weights of shape {w.shape} do not suit axes {axes} of {x.shape}")
            w = moveaxis(w[..., *[None] * (x.ndim - w.ndim)], range(w.ndim), axes)
        w = cast(w, result_type(x, w, *[_dtypes.float64] * is_exact(x.dtype)))
        total = sum(w, axes, keepdims=keepdims)
        result = sum(x * w, axes, keepdims=keepdims) / total
    return (result, full(result.shape, total, device=x.device)) if returned else result


def _variables(m: ArrayLike, rowvar: bool) -> Array:
    """With a row for each."""
    x = as_array(m)
    if x.ndim > 2:
        raise ValueError(f"observations must be a vector or a matrix, not shape {x.shape}")
    x = cast(x, result_type(x, _dtypes.float64))
    return reshape(x, (1, x.size)) if x.ndim < 2 else x if rowvar else x.T


def cov(
    m: ArrayLike,
    y: ArrayLike | None = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
) -> Array:
    """The covariances of the rows of `m` and `y`, or of their columns unless `rowvar`."""
    x = concat([_variables(each, rowvar) for each in as_arrays(m, *[] if y is None else [y])])
    freedom = x.shape[1] - (int(not bias) if ddof is None else ddof)
    x = x - mean(x, 1, keepdims=True)
    products = x @ (conj(x) if is_complex(x) else x).T
    return squeeze(products / float(freedom if freedom > 0 else 0))


def corrcoef(x: ArrayLike, y: ArrayLike | None = None, rowvar: bool = True) -> Array:
    """Pearson's correlations, with the arguments of cov()."""
    covariances = cov(x, y, rowvar)
    if covariances.ndim == 0:
        return covariances / covariances
    deviations = sqrt(real(diagonal(covariances)))
    correlations = covariances / deviations[:, None] / deviations
    return correlations if is_complex(correlations) else clip(correlations, -1, 1)


class _Ranking:
    """The elements of some axes along a last axis, sorted as far as these fractions need.

    A line's last element is NaN if any is.
    """

    def __init__(
        self, a: ArrayLike, axis: Ints | None, fractions: ArrayLike, skips_nan: bool
    ) -> None:
        x = as_array(a)
        self.axes = some_axes(axis, x.ndim)
        lines = merge_axes_last(x, self.axes)
        if skips_nan and not is_exact(x.dtype):
            self.sorted = sort(lines)
        else:
            places = np.append(fractions, [] if is_exact(x.dtype) else 1) * (lines.shape[-1] - 1)
            self.sorted = partition(lines, [int(r) for r in (*np.floor(places), *np.ceil(places))])
        if self.sorted.shape[-1] == 0:
            self.sorted = mean(self.sorted, -1, keepdims=True)
        self.skips_nan = skips_nan and not is_exact(self.sorted.dtype)

    def positions(self, fractions: Array) -> Array:
        """Where these fractions of each line's elements lie."""
        if self.skips_nan:
            counts = count_nonzero(~isnan(self.sorted), -1, keepdims=True)
            return fractions * clip(counts - 1, 0)
        last = self.sorted.shape[-1] - 1
        return broadcast_to(fractions * last, (*self.sorted.shape[:-1], fractions.size))

    def at(self, positions: Array, rounding: str) -> Array:
        indices = cast(apply(rounding, positions), _dtypes.int64)
        return take_along_axis(self.sorted, indices, -1)

    def finish(self, picks: Array, shape: tuple[int, ...], keepdims: bool) -> Array:
        """Moves the last axis to the front, with this shape."""
        if not self.skips_nan and not is_exact(self.sorted.dtype):
            picks = where(isnan(self.sorted[..., -1:]), math.nan, picks)
        picks = expand_dims(moveaxis(picks, -1, 0), [1 + i for i in self.axes if keepdims])
        # The index turns a 0-d view into a scalar.
        return reshape(picks, (*shape, *picks.shape[1:]))[()]


def median_of(a: ArrayLike, axis: Ints | None, keepdims: bool, skips_nan: bool) -> Array:
    ranking = _Ranking(a, axis, 0.5, skips_nan)
    middle = ranking.positions(full(1, 0.5, device=ranking.sorted.device))
    low, high = ranking.at(middle, "floor"), ranking.at(middle, "ceil")
    return ranking.finish(where(low == high, low, mean(stack([low, high]), 0)), (), keepdims)


def quantile_of(
    a: ArrayLike,
    q: ArrayLike,
    whole: int,
    axis: Ints | None,
    method: str,
    keepdims: bool,
    skips_nan: bool,
) -> Array:
    """`q` counts from 0 to `whole`."""
    fractions = as_numpy(q) / np.float64(whole)
    if not ((fractions >= 0) & (fractions <= 1)).all():
        raise ValueError(f"q must be from 0 to {whole}")
    if method not in _METHODS:
        raise ValueError(f"there is no method {method!r}, only {', '.join(_METHODS)}")
    ranking = _Ranking(a, axis, fractions, skips_nan)
    places = ranking.positions(asarray(np.ravel(fractions), device=ranking.sorted.device))
    if method in _ROUNDINGS:
        return ranking.finish(ranking.at(places, _ROUNDINGS[method]), fractions.shape, keepdims)

    dtype = result_type(ranking.sorted, 1.0 if type(q) in (int, float) else _dtypes.float64)
    low, high = (cast(ranking.at(places, rounding), dtype) for rounding in ("floor", "ceil"))
    share = cast(places % 1 if method == "linear" else (places % 1 > 0) / 2, dtype)
    # From the nearer end, so that each end is exact.
    picks = where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
    return ranking.finish(picks, fractions.shape, keepdims)


def median(a: ArrayLike, axis: Ints | None = None, *, keepdims: bool = False) -> Array:
    """The middle element, or the mean of the middle two. NaN if there is one."""
    return median_of(a, axis, keepdims, skips_nan=False)


def quantile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """The values below which the fractions `q` of the elements lie.

    The methods are "linear", "lower", "higher", "nearest" and "midpoint".
    """
    return quantile_of(a, q, 1, axis, method, keepdims, skips_nan=False)


def percentile(
    a: ArrayLike,
    q: ArrayLike,
    axis: Ints | None = None,
    *,
    method: str = "linear",
    keepdims: bool = False,
) -> Array:
    """quantile(), with `q` from 0 to 100."""
    return quantile_of(a, q, 100, axis, method, keepdims, skips_nan=False)
