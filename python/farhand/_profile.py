"""Session.profile()."""

import contextlib
import importlib.util
import os
from collections.abc import Iterator

from . import _core

# A wait inside one of these packages belongs to the line that called the package.
_LIBRARIES = ("farhand", "numpy", "torch")


class Summary:
    """The tables of a profile, as text. They are there once its `with` block has ended."""

    def __init__(self) -> None:
        self._text = "The profile has no summary until its `with` block has ended."

    def __repr__(self) -> str:
        return self._text


def _library_folders() -> list[bytes]:
    folders: list[str] = []
    for name in _LIBRARIES:
        with contextlib.suppress(ValueError):  # For a stand-in module, as mock libraries make.
            if (spec := importlib.util.find_spec(name)) is not None:
                folders += spec.submodule_search_locations or []
    return [os.fsencode(folder + os.sep) for folder in folders]


@contextlib.contextmanager
def profile(connection: _core.Connection, path: str | bytes, timeout: float) -> Iterator[Summary]:
    summary = Summary()
    # It starts before the file is opened, so that a second profile cannot empty the first one's.
    profiler = _core.Profiler(connection, _library_folders())
    try:
        with open(path, "wb", buffering=0) as file:
            try:
                yield summary
            except BaseException:
                # The work may be what the program was giving up on.
                timeout = min(timeout, _core.profile_short_wait)
                raise
            finally:
                if not _core.is_forked_child():
                    _finish(profiler, file.fileno(), timeout)
    finally:
        if text := profiler.close():
            summary._text = text.decode(errors="backslashreplace").rstrip()


def _finish(profiler: _core.Profiler, fd: int, timeout: float) -> None:
    try:
        profiler.drain(timeout)
    finally:  # Ctrl-C ends only the wait.
        profiler.finish(fd)
