"""The child processes that the benchmarks beside this file start."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import farhand

HERE = Path(__file__).parent
WORKER = Path(farhand.__file__).with_name("bin") / "farhand-worker"


class Servers:
    """Each method starts a server on loopback, and gives its address."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack
        self.pids: list[int] = []

    def start(self, *command: str | Path) -> str:
        """The first line of the command's output must end with its address."""
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.stack.enter_context(process)
        self.stack.callback(process.terminate)
        self.pids.append(process.pid)
        assert process.stdout is not None
        return str(process.stdout.readline().split()[-1].decode())

    def worker(self, *flags: str) -> str:
        return self.start(WORKER, "--listen=127.0.0.1:0", *flags)

    def relay(self, target: str, round_trip: float = 0, rate: float = float("inf")) -> str:
        options = [f"--round_trip={round_trip}", f"--rate={rate}"]
        return self.start(sys.executable, HERE / "slow_link.py", target, *options)


@contextmanager
def servers() -> Iterator[Servers]:
    with ExitStack() as stack:
        yield Servers(stack)
