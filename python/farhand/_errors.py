"""Farhand's exceptions, and which one each status becomes."""

import numpy as np

from . import _pool_initializer


class Error(RuntimeError):
    """A failure that is no mistake in an array expression."""

    def __init__(self, *args: object) -> None:
        super().__init__(*args)
        _pool_initializer.watch(self)


class Unavailable(Error):
    """A worker cannot be reached, or was lost with its arrays."""


class OutOfMemory(Error):
    """An array does not fit under a worker's memory limit."""


class Unauthenticated(Error):
    """The token is missing or wrong, or a worker's certificate is not trusted."""


class NotFound(Error):
    """There is no such device, name, file or key."""


class BadFile(Error, ValueError):
    """A file is damaged or cannot be used. NumPy raises ValueError for that."""


class CopyNeeded(BufferError, ValueError):
    """copy=False cannot be met. For DLPack, the standard names both bases."""


_BY_CODE: dict[str, type[Exception]] = {
    "DEADLINE_EXCEEDED": TimeoutError,
    "NOT_FOUND": NotFound,
    "OUT_OF_RANGE": IndexError,
    "UNAUTHENTICATED": Unauthenticated,
    "UNAVAILABLE": Unavailable,
}

# By the Mistake of base/errors.h.
_BY_MISTAKE: dict[int, type[Exception]] = {
    1: TypeError,
    2: np.exceptions.AxisError,
    3: OverflowError,
    4: np.linalg.LinAlgError,
}
_ABOUT_A_FILE = 5


def from_status(code: str, mistake: int, raw_message: bytes) -> Exception:
    message = raw_message.decode(errors="backslashreplace")
    if mistake == _ABOUT_A_FILE and code in ("INVALID_ARGUMENT", "DATA_LOSS", "PERMISSION_DENIED"):
        return BadFile(message)
    if code == "INVALID_ARGUMENT":
        return _BY_MISTAKE.get(mistake, ValueError)(message)
    if code == "RESOURCE_EXHAUSTED" and "out of memory" in message:
        return OutOfMemory(message)
    if mistake == _ABOUT_A_FILE and code != "NOT_FOUND":  # The code stands for an errno.
        return Error(message)
    return _BY_CODE.get(code, Error)(message)
