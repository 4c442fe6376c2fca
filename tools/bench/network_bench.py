"""How Farhand fares on links that are long, narrow for each connection, or shared.

Each link is a relay on loopback, and plain sockets cross the same link in turns with Farhand.
"""

import argparse
import multiprocessing
import socket
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import numpy as np

import farhand as fh
from processes import Servers, servers

MIB = 1 << 20
ROUND_TRIP = 0.030
CAP = 25e6

Work = Callable[[], object]


def median_seconds(works: dict[str, Work], rounds: int) -> dict[str, float]:
    """The works take turns, and their first round is a warm-up."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds + 1):
        for name, work in works.items():
            start = time.perf_counter()
            work()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(seconds[1:]) for name, seconds in times.items()}


@contextmanager
def in_process(work: Callable[..., None], *arguments: Any) -> Iterator[None]:
    process = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
    process.start()
    try:
        yield
    finally:
        process.terminate()
        process.join()


def take_plain_uploads(listener: socket.socket) -> None:
    """An upload is its length and its bytes, and is answered by one byte."""

    def serve(connection: socket.socket) -> None:
        memory = np.empty(0, np.uint8)
        while size := int.from_bytes(connection.recv(8, socket.MSG_WAITALL)):
            if size != memory.size:
                memory = np.empty(size, np.uint8)
            connection.recv_into(memory.data, size, socket.MSG_WAITALL)
            connection.sendall(b"!")

    while True:
        threading.Thread(target=serve, args=[listener.accept()[0]], daemon=True).start()


def plain_upload(started: Servers, address: str, data: Any, sockets: int) -> Work:
    target = ("127.0.0.1", int(address.rpartition(":")[2]))
    enter = started.stack.enter_context
    connections = [enter(socket.create_connection(target)) for _ in range(sockets)]
    threads = enter(ThreadPoolExecutor(sockets))

    def send(connection: socket.socket, part: Any) -> None:
        connection.sendall(part.nbytes.to_bytes(8))
        connection.sendall(part)
        assert connection.recv(1) == b"!"

    return lambda: list(threads.map(send, connections, np.array_split(data, sockets)))


def reserve_address(started: Servers) -> str:
    """An address for a worker that must know its relay's before it starts."""
    reserved = started.stack.enter_context(socket.socket())
    reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reserved.bind(("127.0.0.1", 0))
    return f"127.0.0.1:{reserved.getsockname()[1]}"


def large_transfers(size: int, rounds: int, sockets: list[int], **link: float) -> None:
    data = np.random.default_rng(0).integers(0, 256, size, np.uint8)
    with servers() as started, socket.create_server(("127.0.0.1", 0)) as listener:
        started.stack.enter_context(in_process(take_plain_uploads, listener))
        plain = started.relay(f"127.0.0.1:{listener.getsockname()[1]}", **link)
        behind = reserve_address(started)
        relay = started.relay(behind, **link)
        started.worker(f"--listen={behind}", f"--advertise={relay}")
        session = started.stack.enter_context(fh.connect([started.worker(), relay]))
        near, far = (session.device(f"/task:{task}/cpu:0") for task in range(2))
        here, there = fh.asarray(data, device=near), fh.asarray(data, device=far).wait()
        works: dict[str, Work] = {
            **{f"{n} plain TCP": plain_upload(started, plain, data, n) for n in sockets},
            "upload": lambda: fh.asarray(data, device=far).wait(),
            "fetch": lambda: np.asarray(there),
            "worker to worker": lambda: here.to_device(far).wait(),
        }
        seconds = median_seconds(works, rounds)
        np.testing.assert_array_equal(np.asarray(here.to_device(far)), data)
        np.testing.assert_array_equal(np.asarray(there), data)
    for name, taken in seconds.items():
        ratio = seconds["1 plain TCP"] / taken
        print(f"  {name:20}{size / taken / 1e6:8,.0f} MB/s{ratio:6.2f} times one plain TCP")


def many_uploads(rounds: int) -> None:
    with servers() as started, fh.connect([started.relay(started.worker(), ROUND_TRIP)]):
        batch = np.empty(64 << 10, np.float32)

        def work() -> None:
            total = fh.zeros(batch.size, dtype=fh.float32)
            for number in range(50):
                batch[:] = number
                total = total + fh.asarray(batch)
            assert float(total.min()) == sum(range(50))

        seconds = median_seconds({"": work}, rounds)[""]
    print(f"50 uploads of 256 KiB, each used by an op: {seconds / ROUND_TRIP:.1f} round trips")


def upload_for_ever(address: str, size: int) -> None:
    data = np.ones(size, np.uint8)
    with fh.connect([address]):
        while True:
            fh.asarray(data).wait()


def small_ops_beside_uploads(size: int, seconds: float) -> None:
    with servers() as started:
        address = started.worker()
        with fh.connect([address]) as session, in_process(upload_for_ever, address, size):
            one, times = fh.ones(16), list[float]()
            while (before := session.stats()[0]["bytes_from_clients"]) < 2 * size:
                time.sleep(0.05)
            begin = time.perf_counter()
            while (start := time.perf_counter()) < begin + seconds:
                assert np.asarray(one + one)[0] == 2
                times.append(time.perf_counter() - start)
                time.sleep(0.001)
            rate = (session.stats()[0]["bytes_from_clients"] - before) / seconds
    median, tail = np.percentile(times, [50, 99]) * 1e3
    print(
        f"One op, then fetch, while another client uploads {size // MIB} MiB at a time"
        f" ({rate / 1e9:.2f} GB/s): median {median:.2f} ms, 99th percentile {tail:.2f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small sizes, to see that it runs")
    parser.add_argument("--only", choices=["uploads", "narrow", "long", "shared"])
    options = parser.parse_args()
    shrink, rounds = (32, 1) if options.quick else (1, 5)
    if options.only in (None, "uploads"):
        many_uploads(rounds)
    if options.only in (None, "narrow"):
        print(f"{64 // shrink} MiB, with each connection capped at {CAP / 1e6:.0f} MB/s:")
        large_transfers(64 * MIB // shrink, min(rounds, 3), [1, 4], rate=CAP)
    if options.only in (None, "long"):
        for size in (64 // shrink, 256 // shrink):
            print(f"{size} MiB, over a round trip of {ROUND_TRIP * 1e3:.0f} ms:")
            large_transfers(size * MIB, rounds, [1], round_trip=ROUND_TRIP)
    if options.only in (None, "shared"):
        for size in (64 // shrink, 1024 // shrink):
            small_ops_beside_uploads(size * MIB, seconds=5 / shrink)


if __name__ == "__main__":
    main()
