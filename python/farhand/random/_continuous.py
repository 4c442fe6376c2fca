"""Distributions of real numbers."""

import math
from collections.abc import Callable
from typing import Literal

from .._core import Array, apply
from .._creation import cast
from .._dtypes import as_dtype, float32, float64
from .._out import exactly_into
from .._types import ArrayLike, DeviceLike, DType, DTypeLike, Ints
from ._draw import NOT_NEGATIVE, POSITIVE, Draw, Rule, Source, values_of

# Half of it is the mean of a Poisson number, which must fit int64.
_NONCENTRALITY = Rule("from 0 to 1e19", lambda x: ~((x >= 0) & (x <= 1e19)))


def _float_dtype(given: DTypeLike, out: Array | None) -> DType:
    dtype = as_dtype(given)
    if dtype not in (float32, float64):
        raise TypeError(f"dtype must be float32 or float64, not {dtype}")
    if out is not None and not (isinstance(out, Array) and out.dtype == dtype):
        raise TypeError(f"out must be a Farhand array of {dtype}")
    return dtype


def _size(size: Ints | None, out: Array | None) -> Ints | None:
    return out.shape if size is None and out is not None else size


def _equals(given: object, number: float) -> bool:
    return isinstance(given, int | float) and given == number


def _scaled(draw: Draw, standard: Callable[[], Array], loc: ArrayLike, scale: ArrayLike) -> Array:
    """loc + scale * standard(), with no pass over the samples for a default."""
    factor = None if _equals(scale, 1) else draw.parameter(scale, "scale", NOT_NEGATIVE)
    samples = standard() if factor is None else standard() * factor
    return samples if _equals(loc, 0) else samples + draw.unchecked(loc)


def _mean_square(draw: Draw, df: Array, nonc: Array | None = None) -> Array:
    """A chi-square number over its degrees of freedom."""
    half = df / 2
    return draw.gamma(half if nonc is None else half + draw.poisson(nonc / 2)) / half


def uniform_between(draw: Draw, low: ArrayLike, high: ArrayLike, *, ordered: bool) -> Array:
    start = values_of(low)
    width = values_of(high) - start
    draw.refuse(~(abs(width) < math.inf), "high - low must be finite", OverflowError)
    if ordered:
        draw.refuse(width < 0, "high must not be below low")
    samples = draw.uniform()
    if _equals(low, 0) and _equals(high, 1):
        return samples
    return samples * draw.place(width) + draw.place(start)


class Continuous(Source):
    def random(
        self,
        size: Ints | None = None,
        dtype: DTypeLike = float64,
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Uniform numbers from 0 up to, but without, 1."""
        dtype = _float_dtype(dtype, out)
        return exactly_into(out, self._draw(_size(size, out), device).uniform(dtype))

    def standard_normal(
        self,
        size: Ints | None = None,
        dtype: DTypeLike = float64,
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal numbers with mean 0 and variance 1."""
        dtype = _float_dtype(dtype, out)
        return exactly_into(out, self._draw(_size(size, out), device).normal(dtype))

    def standard_exponential(
        self,
        size: Ints | None = None,
        dtype: DTypeLike = float64,
        method: Literal["zig", "inv"] = "zig",
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Exponential numbers with mean 1. Both methods give the same numbers."""
        if method not in ("zig", "inv"):
            raise ValueError(f'method must be "zig" or "inv", not {method!r}')
        dtype = _float_dtype(dtype, out)
        return exactly_into(out, self._draw(_size(size, out), device).exponential(dtype))

    def standard_gamma(
        self,
        shape: ArrayLike,
        size: Ints | None = None,
        dtype: DTypeLike = float64,
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Gamma numbers with a scale of 1."""
        dtype = _float_dtype(dtype, out)
        draw = self._draw(_size(size, out), device, shape)
        return exactly_into(
            out, cast(draw.gamma(draw.parameter(shape, "shape", NOT_NEGATIVE)), dtype)
        )

    def standard_cauchy(
        self, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Cauchy numbers with median 0 and quartiles at -1 and 1."""
        draw = self._draw(size, device)
        return draw.normal() / draw.normal()

    def standard_t(
        self, df: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Student's t numbers with `df` degrees of freedom."""
        draw = self._draw(size, device, df)
        square = _mean_square(draw, draw.parameter(df, "df", POSITIVE))
        return draw.normal() / apply("sqrt", square)

    def normal(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal numbers with mean `loc` and standard deviation `scale`."""
        draw = self._draw(size, device, loc, scale)
        return _scaled(draw, draw.normal, loc, scale)

    def lognormal(
        self,
        mean: ArrayLike = 0.0,
        sigma: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Numbers whose logs are normal(mean, sigma)."""
        draw = self._draw(size, device, mean, sigma)
        spread = draw.parameter(sigma, "sigma", NOT_NEGATIVE)
        return apply("exp", draw.normal() * spread + draw.unchecked(mean))

    def exponential(
        self, scale: ArrayLike = 1.0, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Exponential numbers with mean `scale`."""
        draw = self._draw(size, device, scale)
        return _scaled(draw, draw.exponential, 0, scale)

    def laplace(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Numbers that lie exponential(scale) to either side of `loc`."""
        draw = self._draw(size, device, loc, scale)
        return _scaled(draw, lambda: draw.exponential() - draw.exponential(), loc, scale)

    def logistic(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Logistic numbers with mean `loc`."""
        draw = self._draw(size, device, loc, scale)
        return _scaled(
            draw, lambda: apply("log", draw.exponential() / draw.exponential()), loc, scale
        )

    def gumbel(
        self,
        loc: ArrayLike = 0.0,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Gumbel numbers, of the kind for maxima, with mode `loc`."""
        draw = self._draw(size, device, loc, scale)
        return _scaled(draw, lambda: -apply("log", draw.exponential()), loc, scale)

    def rayleigh(
        self, scale: ArrayLike = 1.0, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """The lengths of vectors of two normal(0, scale) numbers."""
        draw = self._draw(size, device, scale)
        return _scaled(draw, lambda: apply("sqrt", 2 * draw.exponential()), 0, scale)

    def gamma(
        self,
        shape: ArrayLike,
        scale: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Gamma numbers with mean shape * scale."""
        draw = self._draw(size, device, shape, scale)
        k = draw.parameter(shape, "shape", NOT_NEGATIVE)
        return _scaled(draw, lambda: draw.gamma(k), 0, scale)

    def beta(
        self,
        a: ArrayLike,
        b: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Beta numbers with mean a / (a + b)."""
        draw = self._draw(size, device, a, b)
        first, second = draw.parameter(a, "a", POSITIVE), draw.parameter(b, "b", POSITIVE)
        return 1 / (1 + apply("exp", draw.log_gamma(second) - draw.log_gamma(first)))

    def chisquare(
        self, df: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Chi-square numbers with `df` degrees of freedom."""
        draw = self._draw(size, device, df)
        return 2 * draw.gamma(draw.parameter(df, "df", POSITIVE) / 2)

    def noncentral_chisquare(
        self,
        df: ArrayLike,
        nonc: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Noncentral chi-square numbers, with mean df + nonc."""
        draw = self._draw(size, device, df, nonc)
        half = draw.parameter(df, "df", POSITIVE) / 2
        return 2 * draw.gamma(half + draw.poisson(draw.parameter(nonc, "nonc", _NONCENTRALITY) / 2))

    def f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Fisher's F numbers with these degrees of freedom."""
        draw = self._draw(size, device, dfnum, dfden)
        above, below = (
            draw.parameter(dfnum, "dfnum", POSITIVE),
            draw.parameter(dfden, "dfden", POSITIVE),
        )
        return _mean_square(draw, above) / _mean_square(draw, below)

    def noncentral_f(
        self,
        dfnum: ArrayLike,
        dfden: ArrayLike,
        nonc: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Like f(), with a noncentral numerator."""
        draw = self._draw(size, device, dfnum, dfden, nonc)
        above, below = (
            draw.parameter(dfnum, "dfnum", POSITIVE),
            draw.parameter(dfden, "dfden", POSITIVE),
        )
        shift = draw.parameter(nonc, "nonc", _NONCENTRALITY)
        return _mean_square(draw, above, shift) / _mean_square(draw, below)

    def pareto(
        self, a: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Lomax numbers, which are those of Pareto less 1."""
        draw = self._draw(size, device, a)
        shape = draw.parameter(a, "a", POSITIVE)
        return apply("expm1", draw.exponential() / shape)

    def power(
        self, a: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Numbers from 0 to 1 with density a * x ** (a - 1)."""
        draw = self._draw(size, device, a)
        shape = draw.parameter(a, "a", POSITIVE)
        return apply("exp", draw.exponential() / -shape)

    def weibull(
        self, a: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Weibull numbers with shape `a` and a scale of 1."""
        draw = self._draw(size, device, a)
        shape = draw.parameter(a, "a", NOT_NEGATIVE)
        return apply("where", shape == 0, 0.0, draw.exponential() ** (1 / shape))

    def wald(
        self,
        mean: ArrayLike,
        scale: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Inverse Gaussian numbers, with variance mean ** 3 / scale."""
        draw = self._draw(size, device, mean, scale)
        centre, shape = (
            draw.parameter(mean, "mean", POSITIVE),
            draw.parameter(scale, "scale", POSITIVE),
        )
        # The method of Michael, Schucany and Haas picks between centre / ratio and centre * ratio.
        y = draw.normal() ** 2 * (centre / (2 * shape))
        ratio = 1 + y + apply("sqrt", y * (y + 2))
        return centre * apply("where", draw.uniform() * (1 + ratio) <= ratio, 1 / ratio, ratio)

    def triangular(
        self,
        left: ArrayLike,
        mode: ArrayLike,
        right: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Numbers whose density is a triangle with its peak at `mode`."""
        draw = self._draw(size, device, left, mode, right)
        bounds = a, b, c = [values_of(each) for each in (left, mode, right)]
        draw.refuse(
            (a > b) | (b > c) | (a == c), "left <= mode <= right and left < right must hold"
        )
        low, peak, high = map(draw.place, bounds)
        width, u = high - low, draw.uniform()
        rising = low + apply("sqrt", u * (width * (peak - low)))
        falling = high - apply("sqrt", (1 - u) * (width * (high - peak)))
        return apply("where", u * width <= peak - low, rising, falling)
