"""The floor of compare.py: the same bytes over one TCP connection, into memory that is in use."""

import json
import os
import socket

import numpy as np

from workloads import BULK_BYTES, System, bulk_data

PIECE_BYTES = 1 << 20


def serve(peer: socket.socket) -> None:
    """Answers each transfer with its last element."""
    received, count = np.ones(BULK_BYTES, np.uint8).data, 0
    while arrived := peer.recv_into(received[count : count + PIECE_BYTES]):
        count = (count + arrived) % BULK_BYTES
        if count == 0:
            peer.sendall(received[-4:])


def main() -> None:
    server = socket.create_server(("127.0.0.1", 0))
    # Left to itself, the scheduler may put both ends on one core.
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, cores[:1])
    if os.fork() == 0:
        os.sched_setaffinity(0, cores[-1:])
        serve(server.accept()[0])
        os._exit(0)
    system, data = System(), bulk_data()
    with socket.create_connection(server.getsockname()) as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

        def send() -> bytes:
            for piece in data.reshape(-1, PIECE_BYTES // data.itemsize):
                connection.sendall(piece)
            return connection.recv(4)

        assert system.timed("upload", send) == data[-1].tobytes()
    os.wait()
    print(json.dumps(dict.fromkeys(("upload", "fetch", "move"), system.results["upload"])))


if __name__ == "__main__":
    main()
