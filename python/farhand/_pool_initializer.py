"""Lets a multiprocessing.Pool report a Farhand error that its initializer raised.

A Pool replaces a process whose initializer raises, and tells nobody. If the cause lasts, as it
does in a forked child, map() never returns. So such a process stays instead of exiting, and
answers each task with the error.

Pool has no hook for this, so the module reads the variables of multiprocessing.pool.worker(),
the function that each of a pool's processes runs.
"""

import sys
import threading
from contextlib import suppress
from multiprocessing.util import Finalize
from types import FrameType

_POOL_WORKER = ("multiprocessing.pool", "worker")
# Above the priorities with which multiprocessing closes its own queues and pools.
_EXIT_PRIORITY = 100
_at_exit: Finalize | None = None


def watch(error: Exception) -> None:
    """If a pool's initializer is running, arranges to report `error` should it not return."""
    global _at_exit
    worker = _pool_worker_frame()
    if worker is None or _has_initialized(worker):
        return
    if _at_exit is not None:  # The initializer caught an earlier error.
        _at_exit.cancel()
    _at_exit = Finalize(None, _fail_every_task, (worker, error), exitpriority=_EXIT_PRIORITY)


def _pool_worker_frame() -> FrameType | None:
    # A ThreadPool runs the same function, but never on the main thread.
    if threading.current_thread() is not threading.main_thread():
        return None
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if (frame.f_globals.get("__name__"), frame.f_code.co_name) == _POOL_WORKER:
            return frame
        frame = frame.f_back
    return None


def _has_initialized(worker: FrameType) -> bool:
    """The function starts its count of completed tasks as soon as the initializer returns."""
    return "completed" in worker.f_locals


def _fail_every_task(worker: FrameType, error: Exception) -> None:
    if _has_initialized(worker):
        return
    from multiprocessing.pool import ExceptionWithTraceback  # type: ignore[attr-defined]

    tasks, results = worker.f_locals["inqueue"], worker.f_locals["outqueue"]
    failure = False, ExceptionWithTraceback(error, error.__traceback__)
    with suppress(EOFError, OSError):  # The parent has gone.
        for job, index, *_ in iter(tasks.get, None):
            results.put((job, index, failure))
