"""One call of a generator: its shape, its device, its parameters and the worker's samplers."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._axes import as_ints
from .._core import Array, Device, apply
from .._creation import asarray, full
from .._dtypes import float64, int64
from .._inputs import as_numpy
from .._operands import upload_operand
from .._session import as_device
from .._transfer import as_operand
from .._types import ArrayLike, DeviceLike, DType, Ints
from .._views import broadcast_shapes
from ._stream import Stream


class Rule(NamedTuple):
    """What a parameter must be. is_broken() takes an array of NumPy's or of Farhand's."""

    wanted: str
    is_broken: Callable[[Any], Any]


# As in NumPy, NaN passes the first two and gives NaN.
POSITIVE = Rule("positive", lambda x: x <= 0)
NOT_NEGATIVE = Rule("at least 0", lambda x: x < 0)
PROBABILITY = Rule("from 0 to 1", lambda x: ~((x >= 0) & (x <= 1)))


def shape_of(parameter: ArrayLike) -> tuple[int, ...]:
    return (parameter if isinstance(parameter, Array) else as_numpy(parameter)).shape


def values_of(parameter: ArrayLike, dtype: DType = float64) -> Any:
    """An array that stays where the parameter is, so that a local one is checked at the call."""
    values = parameter if isinstance(parameter, Array) else as_operand(parameter, None)
    if values.dtype.kind == "c" or (
        dtype == int64 and values.ndim > 0 and values.dtype.kind == "f"
    ):
        raise TypeError(f"cannot use {values.dtype} for a parameter that is {dtype}")
    return values.astype(dtype, copy=False)


def device_for(device: DeviceLike | None, *parameters: object) -> Device:
    """As for any op, a 0-d array never pulls a larger one to its device."""
    arrays = sorted((x for x in parameters if isinstance(x, Array)), key=lambda x: x.ndim == 0)
    return arrays[0].device if device is None and arrays else as_device(device)


def result_shape(size: Ints | None, *parameters: tuple[int, ...]) -> tuple[int, ...]:
    needed = broadcast_shapes((), *parameters)
    shape = needed if size is None else as_ints(size)
    if min(shape, default=0) < 0 or broadcast_shapes(shape, needed) != shape:
        raise ValueError(f"size {shape} is not a shape that parameters of shape {needed} can fill")
    return shape


class Draw:
    """Check the parameters first: a check covers only the samples that come after it."""

    def __init__(self, stream: Stream, shape: tuple[int, ...], device: Device) -> None:
        self.shape = shape
        self.device = device
        self._stream = stream
        self._valid: Array | None = None

    def refuse(self, bad: Any, message: str, error: type[Exception] = ValueError) -> None:
        """Raises if any of `bad` is true. If it is on a worker, the samples fail instead."""
        if isinstance(bad, Array):
            valid = ~self.place(bad.any())
            self._valid = valid if self._valid is None else self._valid & valid
        elif np.any(bad):
            raise error(message)

    def place(self, values: Any) -> Array:
        if isinstance(values, Array):
            return asarray(values, device=self.device)
        if values.ndim == 0:
            return full((), values.item(), values.dtype, device=self.device)
        return upload_operand(values, None, self.device)

    def parameter(self, given: ArrayLike, name: str, rule: Rule, dtype: DType = float64) -> Array:
        """The checked parameter, on the draw's device."""
        values = values_of(given, dtype)
        self.refuse(rule.is_broken(values), f"{name} must be {rule.wanted}")
        return self.place(values)

    def unchecked(self, given: ArrayLike) -> Array:
        return self.place(values_of(given))

    def _sample(self, op: str, *parameters: Array | int, dtype: DType | None = None) -> Array:
        seed = self._stream.next_seed(self.device)
        if self._valid is not None:
            seed = apply("_random_check", seed, self._valid)
        return apply(op, seed, *parameters, shape=self.shape, dtype=dtype)

    def uniform(self, dtype: DType = float64) -> Array:
        return self._sample("_random_uniform", dtype=dtype)

    def exponential(self, dtype: DType = float64) -> Array:
        return self._sample("_random_exponential", dtype=dtype)

    def normal(self, dtype: DType = float64) -> Array:
        return self._sample("_random_normal", dtype=dtype)

    def integers(self, low: Array | int, count: Array | int, dtype: DType = int64) -> Array:
        """Both are int64 and count modulo 2**64, so a count of 0 gives any 64 bits."""
        return self._sample("_random_integers", low, count, dtype=dtype)

    def gamma(self, shape: Array) -> Array:
        return self._sample("_random_gamma", shape)

    def log_gamma(self, shape: Array) -> Array:
        """The log of gamma(), which itself underflows to 0 for a small shape."""
        return apply("log", self.gamma(shape + 1)) - self.exponential() / shape

    def poisson(self, mean: Array) -> Array:
        return self._sample("_random_poisson", mean)

    def binomial(self, trials: Array, p: Array) -> Array:
        return self._sample("_random_binomial", trials, p)


class Source:
    """The base of the classes that have NumPy's methods."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def _draw(self, size: Ints | None, device: DeviceLike | None, *parameters: ArrayLike) -> Draw:
        """For a distribution whose parameters broadcast to its result."""
        shape = result_shape(size, *map(shape_of, parameters))
        return Draw(self._stream, shape, device_for(device, *parameters))
