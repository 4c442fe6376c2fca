"""Stands for a long link: relays loopback connections to a port, with a delay each way.

Usage: delay_relay.py PORT ROUND_TRIP_SECONDS. It prints its own port, and ends when its standard
input closes.
"""

import queue
import socket
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress


def in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def relay(source: socket.socket, destination: socket.socket, delay: float) -> None:
    on_the_way: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()

    def receive() -> None:
        with suppress(OSError):
            while data := source.recv(1 << 20):
                on_the_way.put((time.monotonic() + delay, data))
        on_the_way.put((0, b""))

    def deliver() -> None:
        with suppress(OSError):
            while (next_up := on_the_way.get())[1]:
                if (early := next_up[0] - time.monotonic()) > 0:
                    time.sleep(early)
                destination.sendall(next_up[1])
            destination.shutdown(socket.SHUT_WR)

    destination.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    in_background(receive)
    in_background(deliver)


def main() -> None:
    port, delay = int(sys.argv[1]), float(sys.argv[2]) / 2
    listener = socket.create_server(("127.0.0.1", 0))

    def serve() -> None:
        while True:
            near, far = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
            relay(near, far, delay)
            relay(far, near, delay)

    in_background(serve)
    print(listener.getsockname()[1], flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    main()
