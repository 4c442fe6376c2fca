"""Histograms of several variables, made of those of one."""

import math
from collections.abc import Sequence
from typing import Any

from . import _dtypes
from ._core import Array
from ._counting import bincount, histogram
from ._creation import cast
from ._elementwise import clip
from ._joining import stack
from ._operands import as_array
from ._reductions import diff, max, min, sum
from ._searching import searchsorted, where
from ._types import ArrayLike
from ._views import as_line, reshape, unstack

_Limits = tuple[float, float] | None


def histogram_bin_edges(
    a: ArrayLike, bins: ArrayLike = 10, range: _Limits = None, weights: ArrayLike | None = None
) -> Array:
    """The edges that histogram() would use."""
    x = as_array(a)
    # A number of bins depends only on the extremes, which are cheaper to count.
    extremes = stack([min(x), max(x)]) if x.size > 0 and not isinstance(bins, str) else x
    return histogram(extremes, bins, range)[1]


def histogramdd(
    sample: Any,
    bins: Any = 10,
    range: Sequence[_Limits] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, list[Array]]:
    """The counts of points in a grid of bins, and the edges along each axis.

    `sample` is a matrix with a row for each point, or a list with a vector for each axis.
    """
    points = as_array(sample)
    by_rows = points.ndim == 2 and hasattr(sample, "shape")
    columns = unstack(points, axis=int(by_rows)) if points.ndim == 2 else (points,)
    all_bins = bins if _is_sequence(bins) else [bins] * len(columns)
    limits = [None] * len(columns) if range is None else range
    if points.ndim > 2 or not len(columns) == len(all_bins) == len(limits):
        raise ValueError(
            f"bins and range must have an entry for each axis of the points, {points.shape}"
        )
    edges = list(map(histogram_bin_edges, columns, all_bins, limits))
    shape = [each.size - 1 for each in edges]
    cells: Any = 0
    inside: Any = True
    for x, own, count in zip(columns, edges, shape, strict=True):
        cells = cells * count + clip(searchsorted(own, x, "right") - 1, 0, count - 1)
        inside = inside & (x >= own[0]) & (x <= own[-1])
    size = math.prod(shape)
    counts = bincount(where(inside, cells, size), weights, size + 1)[:size]
    counts = reshape(cast(counts, _dtypes.float64), shape)
    if density:
        counts = counts / sum(counts)
        for axis, own in enumerate(edges):
            counts = counts / as_line(diff(own), axis, len(edges))
    return counts, edges


def _is_sequence(bins: object) -> bool:
    return isinstance(bins, Sequence) or getattr(bins, "ndim", 0) > 0


def histogram2d(
    x: ArrayLike,
    y: ArrayLike,
    bins: Any = 10,
    range: Sequence[_Limits] | None = None,
    density: bool | None = None,
    weights: ArrayLike | None = None,
) -> tuple[Array, Array, Array]:
    """histogramdd() of two vectors: the counts, the edges of `x` and those of `y`."""
    shared = _is_sequence(bins) and len(bins) > 2
    counts, (rows, columns) = histogramdd(
        [x, y], [bins, bins] if shared else bins, range, density, weights
    )
    return counts, rows, columns
