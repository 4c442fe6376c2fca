"""How Farhand grows with handles, chains, sizes, workers and clients, and how a small op fares
beside a large transfer."""

import argparse
import os
import re
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

import farhand as fh
from processes import servers

MIB = 1 << 20


@contextmanager
def workers(count: int) -> Iterator[tuple[list[int], list[str]]]:
    """Gives their process ids and addresses."""
    with servers() as started:
        yield started.pids, [started.worker() for _ in range(count)]


def cpus(session: fh.Session) -> list[fh.Device]:
    return [device for device in session.devices if "CPU" in device.name]


def status(pid: int, field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)( kB)?", Path(f"/proc/{pid}/status").read_text())
    assert found is not None
    return int(found[1]) << (10 if found[2] else 0)


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def hold(one: fh.Array, count: int) -> list[fh.Array]:
    held = [one + one for _ in range(count)]
    assert held[-1][0] == 2
    return held


def chain(one: fh.Array, length: int) -> None:
    total = one
    for _ in range(length):
        total = total + one
    assert total[0] == length + 1


def seconds_on_new_workers(work: Callable[[fh.Array, fh.Device, int], object], size: int) -> float:
    with workers(2) as (_, addresses), fh.connect(addresses) as session:
        near, far = cpus(session)
        one = fh.ones(16, dtype=fh.float32, device=near)
        fh.zeros(MIB, device=near).to_device(far).wait()  # Makes the connections.
        start = time.perf_counter()
        work(one, far, size)
        session.stats()  # The releases count too.
        return time.perf_counter() - start


def growth(shrink: int) -> None:
    def fill_and_move(one: fh.Array, far: fh.Device, size: int) -> None:
        assert fh.ones(size, dtype=fh.uint8, device=one.device).to_device(far)[-1] == 1

    cases: list[tuple[str, Callable[[fh.Array, fh.Device, int], object], int]] = [
        ("live handles", lambda one, _, count: hold(one, count), 10**6),
        ("ops in a chain", lambda one, _, length: chain(one, length), 10**6),
        ("bytes filled and moved", fill_and_move, 10**9),
    ]
    for name, work, most in cases:
        sizes = most // shrink // 10, most // shrink
        rounds = [
            [seconds_on_new_workers(work, size) for size in sizes]
            for _ in range(5 if shrink == 1 else 1)
        ]
        small, large = map(statistics.median, zip(*rounds, strict=True))
        print(f"{sizes[1]:,} {name} take {large / small:.1f} times as long as a tenth")


def memory(shrink: int) -> None:
    count, size = 10**6 // shrink, 1024 * MIB // shrink
    with workers(1) as (pids, addresses), fh.connect(addresses) as session:
        one = fh.ones(16, dtype=fh.float32, device=cpus(session)[0]).wait()
        before = status(pids[0], "VmRSS")
        held = hold(one, count)
        print(
            f"a live tensor of 16 floats: {(status(pids[0], 'VmRSS') - before) // len(held)} bytes"
        )
    del held
    with workers(2) as (pids, addresses), fh.connect(addresses) as session:
        pids.append(os.getpid())
        Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
        before_all = [status(pid, "VmRSS") for pid in pids]
        near, far = cpus(session)
        moved = fh.asarray(np.ones(size, np.uint8), device=near).to_device(far)
        assert np.asarray(moved)[-1] == 1
        extra = max(
            status(pid, "VmHWM") - rss - size for pid, rss in zip(pids, before_all, strict=True)
        )
        print(f"uploading, moving and fetching {size // MIB} MiB: at most {extra // MIB} MiB more")


def cluster(count: int, idle_seconds: float) -> None:
    """Each client sends a tensor round all the workers, by a route of its own."""
    with workers(count) as (pids, addresses), ExitStack() as stack:
        before = status(os.getpid(), "Threads")
        for client in range(count):
            devices = cpus(stack.enter_context(fh.connect(addresses)))
            x = fh.zeros(16, device=devices[0])
            for hop in range(count):
                x = x.to_device(devices[hop * (client + 1) % count]) + 1
            assert x[0] == count
            if client == 0:
                first = status(os.getpid(), "Threads") - before
        time.sleep(idle_seconds / 2)  # For the streams between workers to close.
        everyone = [*pids, os.getpid()]
        start = list(map(cpu_seconds, everyone))
        time.sleep(idle_seconds)
        *used, clients = (
            (cpu_seconds(pid) - then) / idle_seconds
            for pid, then in zip(everyone, start, strict=True)
        )
        threads = max(status(pid, "Threads") for pid in pids)
        print(f"{count} workers and clients: {threads} threads in a worker, {first} in a client")
        print(f"  idle CPU: the busiest worker {max(used):.2%}, a client {clients / count:.2%}")


def tail_latency(size: int) -> None:
    with workers(2) as (_, addresses), fh.connect(addresses) as session:
        near, far = cpus(session)
        host, one = np.ones(size, np.uint8), fh.ones(16, device=near)
        large = fh.asarray(host, device=near)
        afar = large.to_device(far).wait()
        transfers: dict[str, Callable[[], object]] = {
            "nothing": lambda: time.sleep(size / 4e9),
            "an upload": lambda: fh.asarray(host, device=near).wait(),
            "a fetch": lambda: np.asarray(large),
            "a move in": lambda: afar.to_device(near).wait(),
        }
        for name, transfer in transfers.items():
            times = list[float]()
            for _ in range(3):
                (thread := threading.Thread(target=transfer)).start()
                while not times or thread.is_alive():
                    start = time.perf_counter()
                    assert np.asarray(one + one)[0] == 2
                    times.append(time.perf_counter() - start)
            median, tail = np.percentile(times, [50, 99]) * 1e6
            print(f"op and fetch beside {name}: median {median:,.0f} us, p99 {tail:,.0f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    quick = parser.parse_args().quick
    shrink = 100 if quick else 1
    memory(shrink)
    growth(shrink)
    tail_latency(1024 * MIB // shrink)
    for count in (2,) if quick else (2, 64):
        cluster(count, idle_seconds=20 / shrink)


if __name__ == "__main__":
    main()
