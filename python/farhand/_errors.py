"""Farhand's exceptions. native/exceptions.cc says which one each status becomes."""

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
