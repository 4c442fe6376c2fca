"""Progress bars for transfers that take long."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

# A smaller transfer is one chunk, with no progress to show.
SMALLEST_BYTES = 2 << 20
_DELAY_SECONDS = 1.0


@dataclass
class Progress:
    label: str
    total: int
    start: float = field(default_factory=time.monotonic)
    bar: Any = None


def _is_watched() -> bool:
    try:
        return "ipykernel" in sys.modules or sys.stderr.isatty()
    except (AttributeError, ValueError):  # Programs close it, or put a logger there.
        return False


@contextmanager
def showing(label: str, total: int) -> Iterator[Progress | None]:
    """Gives None unless a person is watching, on a terminal or in a notebook."""
    if not _is_watched():
        yield None
        return
    progress = Progress(label, total)
    try:
        yield progress
    finally:
        if progress.bar is not None:
            progress.bar.close()


def report(progress: Progress, done: int) -> None:
    if progress.bar is not None:
        progress.bar.update(done - progress.bar.n)
    elif done > 0 and time.monotonic() - progress.start >= _DELAY_SECONDS:
        from tqdm import tqdm

        progress.bar = tqdm(
            desc=progress.label,
            total=progress.total,
            initial=done,
            unit="B",
            unit_scale=True,
            leave=False,
        )
