"""Times Farhand's collectives against torch.distributed with Gloo, on this host's CPU.

It needs torch. Each system gets the same number of processes, which talk over loopback. A time runs
from this program's order until it has heard that every process has its result. Each figure is the
median of runs that alternate between the systems, after a warm-up. The last results are checked.
"""

import argparse
import multiprocessing
import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import torch
import torch.distributed as dist

import farhand
from farhand import collectives

WARM_UP = 3


class Work(NamedTuple):
    """A collective on float32. `size` is that of its larger side, input or result, in bytes."""

    name: str
    size: int

    def input_length(self, workers: int) -> int:
        share = self.size // 4 // workers
        return share if self.name == "all_gather" else share * workers

    def expected_mean(self, workers: int) -> float:
        """Of any result, if the input of rank i is all i + 1."""
        total = workers * (workers + 1) / 2
        return {"all_gather": total / workers, "broadcast": 1.0}.get(self.name, total)


def serve_gloo(rank: int, workers: int, store: str, parent: Connection) -> None:
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    # Otherwise OpenMP's threads spin after each refill, on cores that the transfer needs.
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{store}", rank=rank, world_size=workers)
    while (work := parent.recv()) is not None:
        x = result = torch.empty(work.input_length(workers))
        if work.name == "all_gather":
            result = torch.empty(len(x) * workers)
        elif work.name == "reduce_scatter":
            result = torch.empty(len(x) // workers)
        # These write into memory that is there already, and the first two overwrite their input.
        call, *arguments = {
            "all_reduce": (dist.all_reduce, x),
            "broadcast": (dist.broadcast, x, 0),
            "all_gather": (dist.all_gather_single, result, x),
            "reduce_scatter": (dist.reduce_scatter_single, result, x),
        }[work.name]
        while (order := parent.recv()) != "check":
            x.fill_(rank + 1) if order == "refill" else call(*arguments)
            parent.send(None)
        parent.send(result.double().mean().item())
    dist.destroy_process_group()


class Gloo:
    def __init__(self, ranks: list[Connection], work: Work) -> None:
        self._ranks = ranks
        for rank in ranks:
            rank.send(work)

    def prepare(self) -> None:
        self._ask("refill")

    def run(self) -> None:
        self._ask("run")

    def means(self) -> list[float]:
        return self._ask("check")

    def _ask(self, order: str) -> list[Any]:
        for rank in self._ranks:
            rank.send(order)
        return [rank.recv() for rank in self._ranks]


@contextmanager
def gloo_ranks(workers: int) -> Iterator[list[Connection]]:
    context = multiprocessing.get_context("spawn")
    ranks, processes = [], []
    with tempfile.TemporaryDirectory() as folder:
        for rank in range(workers):
            ours, theirs = context.Pipe()
            arguments = (rank, workers, f"{folder}/store", theirs)
            processes.append(context.Process(target=serve_gloo, args=arguments, daemon=True))
            processes[-1].start()
            theirs.close()
            ranks.append(ours)
        yield ranks
        for ours in ranks:
            ours.send(None)
        for process in processes:
            process.join()


class Farhand:
    """`inputs` are arrays or tensors, and wait(result) waits for one of their kind."""

    def __init__(self, work: Work, inputs: list[Any], wait: Callable[[Any], object]) -> None:
        self._work, self._inputs, self._wait = work, inputs, wait
        self._devices = [x.device for x in inputs]
        self._results: list[Any] = []

    def prepare(self) -> None:
        self._results = []
        for x in self._inputs:
            self._wait(x)

    def run(self) -> None:
        if self._work.name == "broadcast":
            self._results = collectives.broadcast(self._inputs[0], self._devices)
        else:
            self._results = getattr(collectives, self._work.name)(self._inputs)
        for result in self._results:
            self._wait(result)

    def means(self) -> list[float]:
        return [float(result.mean()) for result in self._results]


def median_seconds(systems: list[Gloo | Farhand], rounds: int) -> list[float]:
    times: list[list[float]] = [[] for _ in systems]
    for _ in range(WARM_UP + rounds):
        for system, seconds in zip(systems, times, strict=True):
            system.prepare()
            start = time.perf_counter()
            system.run()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[WARM_UP:]) for seconds in times]


def compare(work: Work, session: farhand.Session, ranks: list[Connection], rounds: int) -> str:
    from farhand.torch import from_array  # Not in Gloo's processes, which import this file too.

    workers = len(ranks)
    arrays = [
        farhand.full(work.input_length(workers), rank + 1, dtype=farhand.float32, device=cpu)
        for rank, cpu in enumerate(session.devices[-workers:])
    ]
    tensors = [from_array(array) for array in arrays]
    systems: list[Gloo | Farhand] = [
        Gloo(ranks, work),
        Farhand(work, arrays, farhand.Array.wait),
        Farhand(work, tensors, lambda x: torch.accelerator.synchronize(x.device)),
    ]
    gloo, *ours = median_seconds(systems, rounds)
    for system in systems:
        if any(abs(mean - work.expected_mean(workers)) > 1e-3 for mean in system.means()):
            raise SystemExit(f"{work.name} gave a wrong result")
    line = f"{work.name:14} {work.size >> 10:6} KiB {workers:2} workers: Gloo {gloo * 1e3:7.2f} ms"
    for kind, seconds in zip(("arrays", "tensors"), ours, strict=True):
        line += f"; {kind} {seconds * 1e3:7.2f} ms, {gloo / seconds:5.2f} of its speed"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=2, help="how many to start")
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--mib", type=int, default=64, help="the size of the large rows")
    parser.add_argument("--only", default="", help="the rows whose names have this text")
    options = parser.parse_args()
    works = [Work("all_reduce", 4 << 10), Work("all_reduce", 1 << 20)]
    for name in ("all_reduce", "reduce_scatter", "all_gather", "broadcast"):
        works.append(Work(name, options.mib << 20))
    print(f"torch {torch.__version__}, {len(os.sched_getaffinity(0))} cores")
    with gloo_ranks(options.workers) as ranks, farhand.local(options.workers) as session:
        for work in works:
            if options.only in work.name:
                print(compare(work, session, ranks, options.rounds), flush=True)


if __name__ == "__main__":
    main()
