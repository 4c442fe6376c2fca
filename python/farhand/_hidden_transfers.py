"""Warns of large transfers that a program has not asked for by name."""

import os
import sys
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import numpy.typing as npt

from ._debug import caller

_LARGE_BYTES = 1 << 20
_NUMPY = os.path.dirname(np.__file__) + os.sep

# The outermost of NumPy's functions that is at work on an Array, as "linalg.norm".
_numpy_function: ContextVar[str | None] = ContextVar("numpy_function", default=None)
# What owns the memory of each large operand that has been uploaded, by the operand's extent.
_uploaded: weakref.WeakValueDictionary[tuple[int, int], npt.NDArray[Any]] = (
    weakref.WeakValueDictionary()
)


class TransferWarning(UserWarning):
    """A large array crossed the network as a side effect of a call."""


def _warn(message: str) -> None:
    """Blames the caller's line. The text is constant, so Python shows it once for each line."""
    warnings.warn(message, TransferWarning, stacklevel=caller(_NUMPY)[1])


@contextmanager
def inside_numpy(name: str) -> Iterator[None]:
    token = _numpy_function.set(_numpy_function.get() or name)
    try:
        yield
    finally:
        _numpy_function.reset(token)


def before_fetch(size: int) -> None:
    name = _numpy_function.get()
    if name is None or size < _LARGE_BYTES:
        return
    own: object = sys.modules["farhand"]
    for part in name.split("."):
        own = getattr(own, part, None)
    advice = "" if own is None else f"farhand.{name} computes on the worker. "
    _warn(
        f"numpy.{name} fetches a large Farhand array to this process. {advice}"
        "To fetch it on purpose, call numpy.asarray(x) first"
    )


def before_upload(operand: npt.NDArray[Any]) -> None:
    if operand.nbytes < _LARGE_BYTES:
        return
    extent = (operand.ctypes.data, operand.nbytes)
    if extent in _uploaded:
        _warn(
            "a large NumPy array is uploaded again each time that it is an operand. "
            "Upload it once, with farhand.asarray()"
        )
    _uploaded[extent] = operand.base if isinstance(operand.base, np.ndarray) else operand
