"""The state of a generator, which lives in the client."""

import threading
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import numpy.typing as npt

from .._core import Array, Device
from .._transfer import upload_plain

Seed: TypeAlias = (
    int
    | Sequence[int]
    | npt.NDArray[Any]
    | Array
    | np.random.SeedSequence
    | np.random.BitGenerator
    | None
)

# One for all streams, so that a stream can be pickled and copied.
_advancing = threading.Lock()


def _as_sequence(seed: Seed) -> np.random.SeedSequence:
    if isinstance(seed, np.random.SeedSequence):
        return seed
    if isinstance(seed, np.random.BitGenerator):
        return np.random.SeedSequence(seed.random_raw(4))
    return np.random.SeedSequence(seed.tolist() if isinstance(seed, Array) else seed)


class Stream:
    """Philox's key, and a count of the ops that have used it. Thread-safe."""

    def __init__(self, seed: Seed) -> None:
        self.origin = _as_sequence(seed)
        self.key, self.counter = map(int, self.origin.generate_state(2, np.uint64))

    def next_seed(self, device: Device) -> Array:
        """The first input of a random op. Its 16 bytes travel with the op, so nothing waits."""
        with _advancing:
            pair = (self.key, self.counter)
            self.counter = (self.counter + 1) % 2**64
        return upload_plain(np.array(pair, np.uint64), device)
