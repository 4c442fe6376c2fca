"""Sends arrays through multiprocessing without ever raising where nobody would hear it.

multiprocessing pickles and unpickles in its own loops and threads. An exception there loses the
message, and whoever waits for it waits for ever. So an array that cannot make the trip arrives as
an UndeliveredArray, which raises the error once the program uses it.

Only multiprocessing's own pickler does this. What pickle.dumps() writes never names this module.
"""

import copy
import threading
import time
from multiprocessing.reduction import ForkingPickler
from typing import Any, NoReturn

import numpy.typing as npt

from . import _session
from ._core import Array, Device
from ._creation import asarray
from ._transfer import fetch

# An attempt to connect may take its whole timeout, and one message may hold thousands of arrays.
# So after a failed attempt, arrays that arrive within this time share its error.
_RECONNECT_SECONDS = 30
_failed_connection: tuple[Exception, float] | None = None


class UndeliveredArray:
    """Takes the place of an array that could not be sent, or not be uploaded on arrival.

    Every use raises the reason. If its elements did arrive, it can still be sent on.
    """

    def __init__(self, error: Exception, elements: npt.NDArray[Any] | None = None) -> None:
        self._error = error
        self._elements = elements

    def _fail(self, *arguments: object, **options: object) -> NoReturn:
        raise copy.copy(self._error)

    def __repr__(self) -> str:
        return f"Array(<{type(self._error).__name__}: {self._error}>)"

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (_elements_of(self),)


def _elements_of(x: Array | UndeliveredArray) -> npt.NDArray[Any]:
    if isinstance(x, Array):
        return fetch(x)
    return x._fail() if x._elements is None else x._elements


def _send(x: Array | UndeliveredArray) -> tuple[Any, ...]:
    try:
        return _receive, (_elements_of(x),)
    except Exception as error:
        # Pools and pipes report the error to the sender. A Queue's thread would drop the message.
        if threading.current_thread().name != "QueueFeederThread":
            raise
        return UndeliveredArray, (error,)


def _receive(elements: npt.NDArray[Any]) -> Array | UndeliveredArray:
    try:
        return asarray(elements, device=_default_device())
    except Exception as error:
        return UndeliveredArray(error, elements)


def _default_device() -> Device:
    global _failed_connection
    if _failed_connection is not None and not _session._open:
        error, failed_at = _failed_connection
        if time.monotonic() - failed_at < _RECONNECT_SECONDS:
            raise copy.copy(error)
    try:
        return _session.as_device(None)
    except Exception as error:
        _failed_connection = copy.copy(error), time.monotonic()
        raise


def register() -> None:
    """Call it once Array has all its methods, so that UndeliveredArray can mirror them."""
    own = {*vars(UndeliveredArray), "__new__"}
    for name, member in vars(Array).items():
        if name in own:
            continue
        if callable(member):
            setattr(UndeliveredArray, name, UndeliveredArray._fail)
        elif isinstance(member, property):
            setattr(UndeliveredArray, name, property(UndeliveredArray._fail))
    ForkingPickler.register(Array, _send)
    ForkingPickler.register(UndeliveredArray, _send)
