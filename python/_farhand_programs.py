"""Starts the wheel's programs. It stands outside the package, which takes long to import."""

import os
import signal
import sys
from typing import NoReturn


def _become(name: str) -> NoReturn:
    program = os.path.join(os.path.dirname(__file__), "farhand", "bin", name)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(program, [program, *sys.argv[1:]])


def cli() -> NoReturn:
    _become("farhand")


def worker() -> NoReturn:
    _become("farhand-worker")
