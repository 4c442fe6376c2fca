"""Functions of sampled values: interpolation, convolution, windows, slopes and areas."""

import itertools
import math
import operator
from typing import Literal

import numpy as np

from . import _dtypes
from ._axes import some_axes
from ._core import Array
from ._creation import arange, asarray, cast, ones
from ._dtypes import is_exact, result_type
from ._elementwise import clip, conj, cos
from ._joining import concat
from ._operands import as_array, as_arrays
from ._reductions import cumsum, diff, sum
from ._searching import argsort, searchsorted, where
from ._spacing import linspace
from ._stacking import pad
from ._types import ArrayLike, Ints
from ._views import flatten, moveaxis
from .lib.stride_tricks import sliding_window_view

_Mode = Literal["full", "same", "valid"]
# A product may copy its overlapping windows, so each takes about this many elements.
_WINDOW_ELEMENTS = 1 << 20


def _vector(given: ArrayLike, name: str) -> Array:
    x = as_array(given)
    if x.ndim > 1 or x.size == 0:
        raise ValueError(f"{name} must be a vector with some element, not of shape {x.shape}")
    return x if x.ndim == 1 else x[None]


def interp(
    x: ArrayLike,
    xp: ArrayLike,
    fp: ArrayLike,
    left: complex | None = None,
    right: complex | None = None,
    period: float | None = None,
) -> Array:
    """The broken line through the points (xp, fp), at `x`. `xp` must rise, or have a `period`."""
    x, xp, fp = as_arrays(x, xp, fp)
    at, knots, values = cast(x, _dtypes.float64), _vector(xp, "xp"), _vector(fp, "fp")
    if knots.size != values.size:
        raise ValueError(f"xp has {knots.size} elements, but fp has {values.size}")
    knots, values = cast(knots, _dtypes.float64), cast(values, result_type(values, _dtypes.float64))
    if period is not None:
        if period == 0:
            raise ValueError("period must not be 0")
        period = abs(period)
        order = argsort(knots % period)
        at, knots = at % period, knots[order] % period
        knots = concat([knots[-1:] - period, knots, knots[:1] + period])
        values = pad(values[order], 1, "wrap")
    slopes = pad(diff(values) / diff(knots), (0, 1))
    before = clip(searchsorted(knots, at, "right") - 1, 0)
    run, base = at - knots[before], values[before]
    line = base + slopes[before] * run
    # Beside an infinite value, the line is that infinity.
    line = where(line == line, line, base + pad(values[1:], (0, 1))[before] + run)
    line = where(run == 0, base, line)
    line = where(at < knots[0], values[0] if left is None else left, line)
    return where(at > knots[-1], values[-1] if right is None else right, line)


def _sliding_products(signal: Array, taps: Array, before: int, after: int) -> Array:
    """The dot product of `taps` with each window of the signal, which may overhang its ends."""
    windows = sliding_window_view(pad(signal, (before, after)), taps.size)
    present = sliding_window_view(
        pad(ones(signal.size, bool, device=signal.device), (before, after)), taps.size
    )
    dtype, step = result_type(signal, taps), max(_WINDOW_ELEMENTS // taps.size, 1)
    parts = []
    for start, stop in itertools.pairwise((0, before, len(windows) - after, len(windows))):
        for rows in (slice(row, min(row + step, stop)) for row in range(start, stop, step)):
            if before <= rows.start < len(windows) - after:
                parts.append(windows[rows] @ taps)
            else:  # The padding must not count, even against a tap that is NaN.
                parts.append(sum(windows[rows] * taps, 1, dtype, where=present[rows]))
    return concat(parts)


def _padding(mode: _Mode, taps: int) -> tuple[int, int]:
    paddings = {"full": (taps - 1, taps - 1), "same": (taps // 2, (taps - 1) // 2), "valid": (0, 0)}
    if mode not in paddings:
        raise ValueError(f'mode must be "full", "same" or "valid", not {mode!r}')
    return paddings[mode]


def convolve(a: ArrayLike, v: ArrayLike, mode: _Mode = "full") -> Array:
    """The discrete convolution of two vectors."""
    a, v = as_arrays(a, v)
    signal, taps = sorted((_vector(a, "a"), _vector(v, "v")), key=len, reverse=True)
    return _sliding_products(signal, taps[::-1], *_padding(mode, taps.size))


def correlate(a: ArrayLike, v: ArrayLike, mode: _Mode = "valid") -> Array:
    """The cross-correlation of two vectors, with `v` conjugated."""
    a, v = as_arrays(a, v)
    x, y = _vector(a, "a"), conj(_vector(v, "v"))
    if x.size >= y.size:
        return _sliding_products(x, y, *_padding(mode, y.size))
    return _sliding_products(y, x, *_padding(mode, x.size))[::-1]


def _cosine_window(size: int, *weights: float) -> Array:
    if size <= 1:
        return ones(max(size, 0))
    angles = linspace(-math.pi, math.pi, size)
    return cos(angles[:, None] * arange(len(weights))) @ weights


def hanning(M: int) -> Array:
    """The Hann window of `M` points."""
    return _cosine_window(M, 0.5, 0.5)


def hamming(M: int) -> Array:
    """The Hamming window of `M` points."""
    return _cosine_window(M, 0.54, 0.46)


def blackman(M: int) -> Array:
    """The Blackman window of `M` points."""
    return _cosine_window(M, 0.42, 0.5, 0.08)


def bartlett(M: int) -> Array:
    """The triangular window of `M` points."""
    return ones(max(M, 0)) if M <= 1 else 1 - abs(linspace(-1, 1, M))


def kaiser(M: int, beta: float) -> Array:
    """The Kaiser window of `M` points. Workers have no Bessel function, so it is uploaded."""
    return asarray(np.kaiser(operator.index(M), float(beta)))


def ediff1d(
    ary: ArrayLike, to_end: ArrayLike | None = None, to_begin: ArrayLike | None = None
) -> Array:
    """The differences between neighbours in the flattened array, with more values at its ends."""
    x = flatten(ary)
    parts = as_arrays(*(part for part in (to_begin, x[1:] - x[:-1], to_end) if part is not None))
    return concat(parts, None, dtype=x.dtype)


def unwrap(
    p: ArrayLike, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """Adds whole periods, so that neighbours differ by at most `discont` or half a period."""
    x = moveaxis(p, axis, -1)
    x = cast(x, result_type(x, period))
    steps, half = diff(x), period // 2 if is_exact(x.dtype) else period / 2
    least = (steps + half) % period - half
    if 2 * half == period:  # A step of just half a period keeps its direction.
        least = where((least == -half) & (steps > 0), half, least)
    small = abs(steps) < (period / 2 if discont is None else discont)
    shifts = cumsum(where(small, 0, least - steps), -1, x.dtype)
    return moveaxis(concat([x[..., :1], x[..., 1:] + shifts], -1), -1, axis)


def _slopes(f: Array, spacing: ArrayLike, edge_order: int) -> Array:
    """Along the last axis."""
    if f.shape[-1] <= edge_order:
        raise ValueError(f"a gradient needs {edge_order + 1} elements along each axis")
    places = asarray(spacing, _dtypes.float64, device=f.device)
    if places.ndim > 0 and places.shape != f.shape[-1:]:
        raise ValueError(f"coordinates of shape {places.shape} do not suit {f.shape[-1]} elements")
    steps = cast(diff(places) if places.ndim else places[None], f.dtype)
    chords = diff(f) / steps
    first, last = chords[..., :1], chords[..., -1:]
    if places.ndim == 0:
        inside = (f[..., 2:] - f[..., :-2]) / (2 * steps)
    else:  # The slope of the parabola through three points, at the middle one.
        share = steps[:-1] / (steps[:-1] + steps[1:])
        uneven = chords[..., :-1] * (1 - share) + chords[..., 1:] * share
        inside = where(share == 0.5, (f[..., 2:] - f[..., :-2]) / (2 * steps[1:]), uneven)
    if edge_order == 2:
        first, last = 2 * first - inside[..., :1], 2 * last - inside[..., -1:]
    return concat([first, inside, last], -1)


def gradient(
    f: ArrayLike, *spacings: ArrayLike, axis: Ints | None = None, edge_order: Literal[1, 2] = 1
) -> Array | tuple[Array, ...]:
    """The slopes along each axis. A spacing is a step, or the coordinates along an axis."""
    x = as_array(f)
    x, axes = cast(x, _dtypes.float64) if is_exact(x.dtype) else x, some_axes(axis, x.ndim)
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order must be 1 or 2, not {edge_order}")
    spacings = (spacings or (1,)) * (len(axes) if len(spacings) < 2 else 1)
    if len(spacings) != len(axes):
        raise TypeError(f"there are {len(spacings)} spacings for {len(axes)} axes")
    slopes = tuple(
        moveaxis(_slopes(moveaxis(x, each, -1), spacing, edge_order), -1, each)
        for each, spacing in zip(axes, spacings, strict=True)
    )
    return slopes[0] if len(slopes) == 1 else slopes


def trapezoid(y: ArrayLike, x: ArrayLike | None = None, dx: float = 1.0, axis: int = -1) -> Array:
    """The area under the samples `y`, which lie at `x` or else `dx` apart."""
    heights = moveaxis(y, axis, -1)
    widths: Array | float = dx
    if x is not None:
        x = as_arrays(heights, x)[1]
        widths = diff(x if x.ndim == 1 else moveaxis(x, axis, -1))
    return sum(widths * (heights[..., 1:] + heights[..., :-1]) / 2.0, -1)
