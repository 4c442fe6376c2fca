"""Counts of values, and of values between edges."""

import builtins
import operator

import numpy as np

from . import _dtypes
from ._blockwise import blocks, finished
from ._core import Array, apply
from ._creation import asarray, cast, zeros
from ._dtypes import is_exact, result_type
from ._elementwise import add
from ._joining import stack
from ._operands import as_array
from ._reductions import any, diff, max, min, sum
from ._searching import searchsorted, where
from ._types import ArrayLike
from ._views import flatten


def _weights_for(x: Array, weights: ArrayLike) -> Array:
    given = asarray(weights, device=x.device)
    if given.shape != x.shape:
        raise ValueError(f"weights of shape {given.shape} do not suit values of shape {x.shape}")
    return flatten(given)


def bincount(x: ArrayLike, /, weights: ArrayLike | None = None, minlength: int = 0) -> Array:
    """How often each of 0, 1, 2... occurs, or its total weight. It waits for the result."""
    x = zeros(0, _dtypes.int64) if isinstance(x, list) and not x else as_array(x)
    count = operator.index(minlength)
    if x.ndim != 1 or count < 0:
        raise ValueError(f"bincount takes a vector and a minlength from 0, not {x.shape}, {count}")
    if not is_exact(x.dtype):
        raise TypeError(f"bincount takes integers, not {x.dtype}")
    x = cast(x, _dtypes.uint8) if x.dtype is _dtypes.bool else x
    given = [] if weights is None else [cast(_weights_for(x, weights), _dtypes.float64)]
    length = builtins.max(count, int(max(x)) + 1 if x.size > 0 else 0)
    # The op finds a negative value as it counts, which spares a pass over the array.
    return apply("_bincount", x, *given, length=length).wait()


def _edges(x: Array, bins: ArrayLike, limits: tuple[float, float] | None) -> Array:
    if isinstance(bins, str):
        raise TypeError(f"bins must be a count or the edges; Farhand has no estimator {bins!r}")
    if np.ndim(bins) > 0:
        edges = asarray(bins, device=x.device)
        if edges.ndim != 1 or any(edges[:-1] > edges[1:]):
            raise ValueError("bins must be a vector that never falls")
        return edges
    count = operator.index(bins)  # type: ignore[arg-type]
    own_limits = limits is None
    if limits is None:
        limits = stack([min(x), max(x)]).tolist() if x.size > 0 else (0, 1)
    low, high = map(float, limits)
    if count < 1 or not (np.isfinite([low, high]).all() and low <= high):
        raise ValueError(f"cannot make {count} bins from {low} to {high}")
    margin = 0.5 if low == high else 0
    # As NumPy rounds them, since that decides where a value on an edge belongs.
    dtype = result_type(x, 1.0)
    ends = np.array([low - margin, high + margin], dtype if own_limits else np.float64)
    return asarray(np.linspace(ends[0], ends[1], count + 1), dtype, device=x.device)


def _tally(x: Array, edges: Array, weights: Array | None) -> Array:
    """For each bin between the edges."""
    dtype = _dtypes.int64 if weights is None else weights.dtype
    wide = dtype if is_exact(dtype) else result_type(dtype, _dtypes.float64)
    # The first and the last are for what lies outside the edges.
    totals = zeros(edges.size + 1, wide, device=x.device)
    for key in blocks(x):
        bins = where(x[key] == edges[-1], edges.size - 1, searchsorted(edges, x[key], "right"))
        if weights is None and totals.size <= bins.size:
            totals += apply("_bincount", bins, length=totals.size)
        else:
            add.at(totals, bins, 1 if weights is None else weights[key])
    return cast(finished(totals[1:-1]), dtype)


def histogram(
    a: ArrayLike,
    bins: ArrayLike = 10,
    range: tuple[float, float] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array]:
    """The count in each bin, and the bins' edges. Only the last bin includes its upper edge.

    It waits to check the edges, or without a `range` to learn the smallest and largest values.
    """
    x = as_array(a)
    given = None if weights is None else _weights_for(x, weights)
    x = flatten(x)
    edges = _edges(x, bins, range)
    counts = _tally(x, edges, given)
    if density:
        counts = counts / cast(diff(edges), _dtypes.float64) / sum(counts)
    return counts, edges
