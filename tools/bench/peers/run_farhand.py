"""Farhand's side of compare.py."""

from pathlib import Path
from typing import Any

import numpy as np

import farhand as fh
from workloads import Host, System, free_port, report


class Farhand(System):
    def __init__(self) -> None:
        super().__init__()
        program = str(Path(fh.__file__).parent / "bin/farhand-worker")
        addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
        workers = [self.start_worker([program, f"--listen={address}"]) for address in addresses]
        session = self.cleanup.enter_context(fh.connect(addresses))
        self.devices = [session.device(f"/task:{task}/cpu:0") for task in range(2)]
        self.note_idle_memory(workers[0].pid)

    def upload(self, host: Host, worker: int) -> fh.Array:
        return fh.asarray(host, device=self.devices[worker])

    def add(self, a: fh.Array, b: fh.Array, worker: int) -> fh.Array:
        return b + a

    def move(self, x: fh.Array, worker: int) -> fh.Array:
        return x.to_device(self.devices[worker])

    def fetch(self, x: fh.Array) -> Any:
        return np.asarray(x)

    def wait(self, x: fh.Array) -> fh.Array:
        return x.wait()


if __name__ == "__main__":
    report(Farhand(), fh.__version__, chain_length=100_000)
