"""Lets an error that shows late name the line that issued its op."""

import os
import sys
from types import FrameType

from . import _core

_PACKAGE = os.path.dirname(__file__) + os.sep


def set_debug(on: bool, /) -> None:
    """Makes each op carry its Python line, at some cost. FARHAND_DEBUG=1 does so from the start."""
    _core.set_debug(bool(on))


def caller(*libraries: str) -> tuple[FrameType | None, int]:
    """The nearest frame outside Farhand and these folders, and how many frames up it is."""
    frame: FrameType | None = sys._getframe()
    distance = 0
    while frame is not None and frame.f_code.co_filename.startswith((_PACKAGE, *libraries)):
        frame, distance = frame.f_back, distance + 1
    return frame, distance


def origin() -> bytes:
    frame, _ = caller()
    return os.fsencode(f"{frame.f_code.co_filename}:{frame.f_lineno}") if frame else b""


set_debug(os.environ.get("FARHAND_DEBUG", "") not in ("", "0"))
