"""The interface that NumPy recommends."""

import numpy as np

from .._axes import one_axis
from .._core import Array
from .._dtypes import int64
from .._indexing import take_along_axis
from .._operands import as_array
from .._out import exactly_into
from .._types import ArrayLike, DeviceLike, DTypeLike, Ints
from ._continuous import Continuous, uniform_between
from ._discrete import Discrete, integers_between
from ._multivariate import Multivariate
from ._selection import Selection, random_order
from ._stream import Seed, Stream


class Generator(Continuous, Discrete, Multivariate, Selection):
    """Makes random arrays on workers. Thread-safe; a copy or a pickle repeats its numbers.

    It belongs to no session. A result goes to `device`, or else to the device of a parameter, or
    else to the default device.
    """

    def __init__(self, bit_generator: Seed) -> None:
        """Takes a seed, or one of NumPy's bit generators, from which it draws a seed."""
        super().__init__(Stream(bit_generator))

    def __repr__(self) -> str:
        return "Generator(Philox)"

    def spawn(self, n_children: int) -> list["Generator"]:
        """New generators, whose numbers are independent of each other's and of this one's."""
        return [Generator(child) for child in self._stream.origin.spawn(n_children)]

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Uniform numbers from `low` to `high`."""
        return uniform_between(self._draw(size, device, low, high), low, high, ordered=True)

    def integers(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Ints | None = None,
        dtype: DTypeLike = int64,
        endpoint: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Equally likely integers from `low` up to `high`, or from 0 up to `low`."""
        start, stop = (0, low) if high is None else (low, high)
        draw = self._draw(size, device, start, stop)
        return integers_between(draw, start, stop, dtype, endpoint=endpoint)

    def permuted(self, x: ArrayLike, *, axis: int | None = None, out: Array | None = None) -> Array:
        """A copy with each line along `axis` in an order of its own, or else with all mixed."""
        x = as_array(x)
        if axis is None:
            return exactly_into(out, self.permutation(x.ravel()).reshape(x.shape))
        axis = one_axis(axis, x.ndim)
        order = random_order(self._stream, x.shape, axis, x.device)
        return exactly_into(out, take_along_axis(x, order, axis=axis))


def default_rng(seed: Seed | Generator | np.random.Generator = None) -> Generator:
    """A generator, seeded from the operating system by default. Given one, it returns that."""
    if isinstance(seed, Generator):
        return seed
    return Generator(seed.bit_generator if isinstance(seed, np.random.Generator) else seed)
