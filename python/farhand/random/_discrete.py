"""Distributions of whole numbers."""

from typing import Any

import numpy as np

from .._core import Array, apply
from .._creation import cast
from .._dtypes import as_dtype, int64, uint8
from .._inputs import as_numpy
from .._types import ArrayLike, DeviceLike, DTypeLike, Ints
from ._draw import NOT_NEGATIVE, PROBABILITY, Draw, Rule, Source, values_of

# Ten standard deviations below the largest int64.
_LARGEST_MEAN = 2**63 - 10 * 2**31.5
_MEAN = Rule(f"from 0 to {_LARGEST_MEAN:.3g}", lambda x: ~((x >= 0) & (x <= _LARGEST_MEAN)))
_ABOVE_0 = Rule("above 0 and at most 1", lambda x: ~((x > 0) & (x <= 1)))
_BELOW_1 = Rule("at least 0 and below 1", lambda x: ~((x >= 0) & (x < 1)))


def _bound(given: ArrayLike) -> Any:
    """A Python int or an array of integers. As in NumPy, a float is truncated."""
    values = given if isinstance(given, Array) else as_numpy(given)
    if not isinstance(values, Array) and values.ndim == 0:
        return int(values.item())
    return values if values.dtype.kind in "iuO" else values.astype(int64)


def _wrapped(draw: Draw, bound: Any) -> Any:
    """The int64 that equals it modulo 2**64."""
    if isinstance(bound, int):
        return (bound + 2**63) % 2**64 - 2**63
    if bound.dtype.kind == "O":  # A list that holds 2**64.
        bound = (bound % 2**64).astype(np.uint64)
    return draw.place(bound.astype(int64, copy=False))


def integers_between(
    draw: Draw, low: ArrayLike, high: ArrayLike, dtype: DTypeLike, *, endpoint: bool
) -> Array:
    dtype = as_dtype(dtype)
    if dtype.kind not in "biu":
        raise TypeError(f"dtype must be bool or an integer one, not {dtype}")
    least, most = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    first, last = _bound(low), _bound(high)
    if 0 not in draw.shape:
        draw.refuse(first < least, f"low is out of bounds for {dtype}")
        draw.refuse(last > most + (not endpoint), f"high is out of bounds for {dtype}")
        empty = first > last if endpoint else first >= last
        draw.refuse(empty, "low > high" if endpoint else "low >= high")
    start = _wrapped(draw, first)
    count = _wrapped(draw, _wrapped(draw, last) - start + int(bool(endpoint)))
    return cast(draw.integers(start, count, uint8 if dtype.kind == "b" else dtype), dtype)


def _count_from_1(x: Array) -> Array:
    return cast(apply("maximum", apply("ceil", x), 1), int64)


class Discrete(Source):
    def bytes(self, length: int) -> bytes:
        """Random bytes. They come to this process, so the call waits."""
        return np.asarray(self._draw(length, None).integers(0, 256, uint8)).tobytes()

    def binomial(
        self,
        n: ArrayLike,
        p: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """The successes among `n` trials that each have the chance `p`."""
        draw = self._draw(size, device, n, p)
        return draw.binomial(
            draw.parameter(n, "n", NOT_NEGATIVE, int64), draw.parameter(p, "p", PROBABILITY)
        )

    def poisson(
        self, lam: ArrayLike = 1.0, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Poisson numbers with mean `lam`."""
        draw = self._draw(size, device, lam)
        return draw.poisson(draw.parameter(lam, "lam", _MEAN))

    def geometric(
        self, p: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """The trials up to and including the first success."""
        draw = self._draw(size, device, p)
        rate = -apply("log1p", -draw.parameter(p, "p", _ABOVE_0))
        return _count_from_1(draw.exponential() / rate)

    def negative_binomial(
        self,
        n: ArrayLike,
        p: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """The failures before the `n`th success."""
        draw = self._draw(size, device, n, p)
        successes, chance = values_of(n), values_of(p)
        draw.refuse(~(successes > 0), "n must be positive")
        draw.refuse(_ABOVE_0.is_broken(chance), f"p must be {_ABOVE_0.wanted}")
        odds = (1 - chance) / chance
        largest = odds * (successes + 10 * successes**0.5)
        draw.refuse(largest > _LARGEST_MEAN, "n is too large or p too small")
        return draw.poisson(draw.gamma(draw.place(successes)) * draw.place(odds))

    def logseries(
        self, p: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Numbers k from 1 up, whose chances go as p ** k / k."""
        draw = self._draw(size, device, p)
        log_rest = apply("log1p", -draw.parameter(p, "p", _BELOW_1))
        # It is geometric, with a chance of success of (1 - p) to a uniform power.
        rate = -apply("log1p", -apply("exp", draw.uniform() * log_rest))
        return _count_from_1(draw.exponential() / rate)
