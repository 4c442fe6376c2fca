"""NumPy's older interface."""

from collections.abc import Mapping

from .._core import Array
from .._dtypes import int64
from .._types import ArrayLike, DeviceLike, DTypeLike, Ints
from ._continuous import Continuous, uniform_between
from ._discrete import Discrete, integers_between
from ._multivariate import Multivariate
from ._selection import Selection
from ._stream import Seed, Stream


class RandomState(Continuous, Discrete, Multivariate, Selection):
    """Like a Generator, with NumPy's older names. The same seed gives the same numbers."""

    def __init__(self, seed: Seed = None) -> None:
        super().__init__(Stream(seed))

    def __repr__(self) -> str:
        return "RandomState(Philox)"

    def seed(self, seed: Seed = None) -> None:
        """Starts afresh, by default with a seed from the operating system."""
        self._stream = Stream(seed)

    def get_state(self, legacy: bool = True) -> dict[str, int]:
        """What set_state() needs to repeat the numbers from here on, whatever `legacy` is."""
        return {"key": self._stream.key, "counter": self._stream.counter}

    def set_state(self, state: Mapping[str, int]) -> None:
        """Goes back to what get_state() gave."""
        if not isinstance(state, Mapping) or state.keys() != {"key", "counter"}:
            raise ValueError("the state must come from get_state() of farhand.random")
        self._stream.key, self._stream.counter = state["key"], state["counter"]

    def random_sample(self, size: Ints | None = None, *, device: DeviceLike | None = None) -> Array:
        """Another name for random()."""
        return self.random(size, device=device)

    def rand(self, *shape: int, device: DeviceLike | None = None) -> Array:
        """Like random(), with an argument for each axis."""
        return self.random(shape, device=device)

    def randn(self, *shape: int, device: DeviceLike | None = None) -> Array:
        """Like standard_normal(), with an argument for each axis."""
        return self.standard_normal(shape, device=device)

    def uniform(
        self,
        low: ArrayLike = 0.0,
        high: ArrayLike = 1.0,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Uniform numbers between `low` and `high`, which may be in either order."""
        return uniform_between(self._draw(size, device, low, high), low, high, ordered=False)

    def randint(
        self,
        low: ArrayLike,
        high: ArrayLike | None = None,
        size: Ints | None = None,
        dtype: DTypeLike = int64,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Equally likely integers from `low` up to `high`, or from 0 up to `low`."""
        start, stop = (0, low) if high is None else (low, high)
        draw = self._draw(size, device, start, stop)
        return integers_between(draw, start, stop, dtype, endpoint=False)
