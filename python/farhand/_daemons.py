"""Worker processes that last no longer than this one."""

import importlib.util
import os
import secrets
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ._errors import Unavailable

TORCH_FOLDER = Path(__file__).parent / "lib" / "pytorch"
_PROGRAM = Path(__file__).parent / "bin" / "farhand-worker"
_ANNOUNCEMENT = b"listening on "
_STOP_SECONDS = 3

_all: "weakref.WeakSet[Daemons]" = weakref.WeakSet()
# Held while a worker's process is created, and during a fork. A child that was forked meanwhile
# would inherit pipes that it does not know to close, and Popen would wait for that child to exit.
# It is reentrant, for signal handlers.
_starting = threading.RLock()


def python_with_torch() -> str:
    """This Python if it has torch, and otherwise the empty string. It does not import torch."""
    with suppress(ValueError):  # For a stand-in module, as mock libraries make.
        if importlib.util.find_spec("torch") is not None and os.path.isfile(sys.executable or ""):
            return sys.executable
    return ""


class Daemons:
    """Each stops when its standard input closes, which it does however this process ends."""

    def __init__(self) -> None:
        self._processes: list[subprocess.Popen[bytes]] = []
        # Each worker has its own, and runs PyTorch ops only for a session that knows it.
        self.torch_secrets: list[str] = []
        _all.add(self)

    def start(self, count: int, flags: Sequence[str]) -> list[str]:
        """Returns their addresses. Call stop() even if this raises."""
        for _ in range(count):
            self.torch_secrets.append(secrets.token_hex())
            settings = {
                "FARHAND_INTERNAL_STOP_WITH_STDIN": "1",
                "FARHAND_INTERNAL_TORCH_SECRET": self.torch_secrets[-1],
            }
            with _starting:
                process = subprocess.Popen(
                    [_PROGRAM, "--listen=127.0.0.1:0", *flags],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    env=os.environ | settings,
                    start_new_session=True,  # Out of reach of a terminal's Ctrl-C.
                )
                self._processes.append(process)
        return [_read_address(process) for process in self._processes]

    def stop(self) -> None:
        for process in self._processes:
            process.terminate()
        for process in self.disown():
            try:
                process.wait(_STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def disown(self) -> list[subprocess.Popen[bytes]]:
        processes, self._processes = self._processes, []
        for process in processes:
            for pipe in (process.stdin, process.stdout):
                assert pipe is not None
                pipe.close()
        return processes


def _read_address(process: subprocess.Popen[bytes]) -> str:
    assert process.stdout is not None
    line: bytes = process.stdout.readline()
    if not line.startswith(_ANNOUNCEMENT):
        raise Unavailable("a local worker did not start; its reason is on standard error")
    return line.removeprefix(_ANNOUNCEMENT).strip().decode()


def _leave_to_parent() -> None:
    for daemons in _all:
        for process in daemons.disown():
            process.returncode = 0  # It is not this process's child to wait for.


os.register_at_fork(
    before=_starting.acquire, after_in_parent=_starting.release, after_in_child=_starting.release
)
os.register_at_fork(after_in_child=_leave_to_parent)
