"""The program that `farhand-worker --torch=PYTHON` runs for each session that uses PyTorch.

Usage: engine.py MOST_THREADS DEVICE...

Python only loads the libraries. After that, FarhandServeEngine() in engine/engine.cc does it all.
"""

import ctypes
import os
import select
import signal
import sys
import threading
from typing import NoReturn

# See wire/pipe.h.
_STREAM_FD = 3
_LAST_WORDS_FD = 5


def _end_with_worker(parent: int) -> None:
    """Ends this process and its children when the worker goes, even in the middle of an op."""
    hangup = select.poll()
    hangup.register(_STREAM_FD, select.POLLRDHUP)
    # A forked child of an embedded worker's program would keep the socket open.
    while not hangup.poll(500) and os.getppid() == parent:
        pass
    os.killpg(0, signal.SIGKILL)


def _serve(most_threads: int, devices: list[str]) -> None:
    # Idle OpenMP threads would spin for many milliseconds, on cores that the worker needs for
    # the next ops. These are the settings of LLVM's and of GCC's library.
    os.environ.setdefault("KMP_BLOCKTIME", "1")
    os.environ.setdefault("GOMP_SPINCOUNT", "10000")
    import torch

    import libraries

    if torch.get_num_threads() > most_threads:
        torch.set_num_threads(most_threads)
    names = (ctypes.c_char_p * (len(devices) + 1))(*map(str.encode, devices), None)
    ctypes.CDLL(libraries.find("engine")).FarhandServeEngine(names)


def main() -> NoReturn:
    sys.dont_write_bytecode = True
    threading.Thread(target=_end_with_worker, args=[os.getppid()], daemon=True).start()
    try:
        _serve(int(sys.argv[1]), sys.argv[2:])
    except Exception as error:
        words = f"in {sys.executable}, {type(error).__name__}: {error}"
        os.write(_LAST_WORDS_FD, words.encode(errors="backslashreplace"))
    os._exit(1)


if __name__ == "__main__":
    main()
