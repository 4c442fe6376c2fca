"""Random choices and orders of given elements."""

import math
import operator
from collections.abc import MutableSequence
from typing import Any, SupportsIndex

import numpy as np
import numpy.typing as npt

from .._axes import one_axis
from .._core import Array, Device, apply
from .._creation import asarray, cast, zeros
from .._dtypes import bool as bool_
from .._dtypes import float64, int64
from .._joining import concat
from .._operands import upload_operand
from .._types import ArrayLike, DeviceLike, Ints
from ._draw import Draw, Source, device_for, result_shape, shape_of, values_of
from ._stream import Stream


def random_order(stream: Stream, shape: tuple[int, ...], axis: int, device: Device) -> Array:
    """A permutation for each line along the axis: the order of random 64-bit keys."""
    return apply("argsort", Draw(stream, shape, device).integers(0, 0), axis=axis)


def _distinct(stream: Stream, population: int, count: int, device: Device) -> Array:
    """`count` different numbers below `population`, with work in proportion to `count`."""
    tries = 2 * count + 64
    if population < 8 * tries:
        return random_order(stream, (population,), 0, device)[:count]
    # Fewer than 1 try in 16 repeats an earlier one, so too few differ once in over 2**128 calls.
    picks = Draw(stream, (tries,), device).integers(0, population)
    order = apply("argsort", picks, axis=0)
    ordered = picks[order]
    repeats = concat([zeros(1, bool_, device=device), ordered[1:] == ordered[:-1]])
    return picks[apply("sort", order + repeats * tries, axis=0)[:count]]


def _weighted(stream: Stream, p: ArrayLike, count: int, replace: bool, device: Device) -> Array:
    draw = Draw(stream, (count,) if replace else shape_of(p), device)
    chances = values_of(p)
    dtype = getattr(p, "dtype", float64)
    tolerance = math.sqrt(np.finfo(dtype if dtype.kind == "f" else float64).eps)
    draw.refuse(~(chances >= 0), "p must hold no NaN and nothing below 0")
    draw.refuse(abs(chances.sum() - 1) > tolerance, "p must sum to 1")
    if replace:
        # Sums of integers are exact, and so the same on every device.
        bounds = apply("cumulative_sum", cast(draw.place(chances) * 2.0**62, int64), axis=0)
        return apply("searchsorted", bounds, draw.integers(0, bounds[-1]), right=True)
    draw.refuse((chances > 0).sum() < count, "p has fewer elements above 0 than size asks for")
    # The first arrivals of a race in which each element's rate is its chance.
    return apply("argsort", draw.exponential() / draw.place(chances), axis=0)[:count]


def _on(device: Device, x: ArrayLike) -> Array:
    return asarray(x, device=device) if isinstance(x, Array) else upload_operand(x, None, device)


class Selection(Source):
    def choice(
        self,
        a: ArrayLike,
        size: Ints | None = None,
        replace: bool = True,
        p: ArrayLike | None = None,
        axis: int = 0,
        shuffle: bool = True,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Picks along an axis of `a`, or from range(a), with the chances `p` or else evenly.

        The picks are in random order whatever `shuffle` is.
        """
        given, shape, device = shape_of(a), result_shape(size), device_for(device, a, p)
        if given:
            axis = one_axis(axis, len(given))
        try:
            population = given[axis] if given else operator.index(a)  # type: ignore[arg-type]
        except TypeError:
            raise ValueError("a must be an integer or have at least one axis") from None
        count = math.prod(shape)
        if count > 0 and not 0 < population < 2**63:
            raise ValueError(f"cannot choose among {population} elements")
        if not replace and count > max(population, 0):
            raise ValueError(f"cannot choose {count} of {population} elements without replacement")
        if p is not None:
            if shape_of(p) != (population,):
                raise ValueError(f"p must have shape ({population},), not {shape_of(p)}")
            picks = _weighted(self._stream, p, count, replace, device)
        elif replace or count == 0:
            picks = Draw(self._stream, (count,), device).integers(0, population)
        else:
            picks = _distinct(self._stream, population, count, device)
        picks = picks.reshape(shape)
        return apply("gather", _on(device, a), picks, axis=axis) if given else picks

    def permutation(
        self, x: ArrayLike, axis: int = 0, *, device: DeviceLike | None = None
    ) -> Array:
        """A copy of `x` in random order along an axis, or range(x) in random order."""
        shape, device = shape_of(x), device_for(device, x)
        if not shape and isinstance(x, SupportsIndex):
            return random_order(self._stream, (max(operator.index(x), 0),), 0, device)
        axis = one_axis(axis, len(shape))
        order = random_order(self._stream, (shape[axis],), 0, device)
        return apply("gather", _on(device, x), order, axis=axis)

    def shuffle(self, x: Array | npt.NDArray[Any] | MutableSequence[Any], axis: int = 0) -> None:
        """Reorders `x` in place along an axis. For a list or NumPy array, it fetches the order."""
        len(x)  # For its TypeError.
        if isinstance(x, Array):
            x[...] = self.permutation(x, axis)
        elif isinstance(x, np.ndarray):
            axis = one_axis(axis, x.ndim)
            x[...] = x.take(np.asarray(self.permutation(x.shape[axis])), axis)
        elif axis != 0:
            raise NotImplementedError("only an array has an axis other than 0")
        else:
            items = list(x)
            for position, source in enumerate(self.permutation(len(x)).tolist()):
                x[position] = items[source]
