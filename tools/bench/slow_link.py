"""Stands for a long or narrow link, by relaying loopback connections.

It prints its own address, and ends when its standard input closes.
"""

import argparse
import queue
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

PIECE_BYTES = 1 << 20


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def sleep_until(moment: float) -> None:
    if (early := moment - time.monotonic()) > 0:
        time.sleep(early)


def relay(source: socket.socket, destination: socket.socket, delay: float, rate: float) -> None:
    on_the_way: queue.SimpleQueue[tuple[float, memoryview, int]] = queue.SimpleQueue()
    # Buffers are used again, as fresh pages would make the relay the bottleneck.
    spare: list[memoryview] = []

    def receive() -> None:
        free_at = 0.0
        while True:
            piece = spare.pop() if spare else memoryview(bytearray(PIECE_BYTES))
            size = 0
            with suppress(OSError):
                size = source.recv_into(piece)
            # A connection earns no more than 10 ms of credit while it is idle.
            free_at = max(free_at, time.monotonic() - 0.01) + size / rate
            sleep_until(free_at)
            on_the_way.put((time.monotonic() + delay, piece, size))
            if size == 0:
                return

    def deliver() -> None:
        with suppress(OSError):
            for due, piece, size in iter(on_the_way.get, None):
                sleep_until(due)
                if size == 0:
                    return destination.shutdown(socket.SHUT_WR)
                destination.sendall(piece[:size])
                spare.append(piece)

    destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    in_background(receive)
    in_background(deliver)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", help="127.0.0.1:PORT")
    parser.add_argument("--round_trip", type=float, default=0, help="in seconds")
    parser.add_argument(
        "--rate", type=float, default="inf", help="bytes per second, for each connection each way"
    )
    options = parser.parse_args()
    target = ("127.0.0.1", int(options.target.rpartition(":")[2]))
    listener = socket.create_server(("127.0.0.1", 0))

    def serve() -> None:
        while True:
            near, far = listener.accept()[0], socket.create_connection(target)
            relay(near, far, options.round_trip / 2, options.rate)
            relay(far, near, options.round_trip / 2, options.rate)

    in_background(serve)
    print(f"127.0.0.1:{listener.getsockname()[1]}", flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
