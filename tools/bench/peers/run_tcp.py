"""The floor of compare.py: the same bytes over one TCP connection, into memory that is in use."""

import json
import os
import socket

import numpy as np

from workloads import BULK_BYTES, System, bulk_data


def main() -> None:
    server = socket.create_server(("127.0.0.1", 0))
    if os.fork() == 0:
        peer, received = server.accept()[0], np.ones(BULK_BYTES, np.uint8)
        while peer.recv_into(received, BULK_BYTES, socket.MSG_WAITALL):
            peer.sendall(received[-4:])
        os._exit(0)
    system, data = System(), bulk_data()
    with socket.create_connection(server.getsockname()) as connection:

        def send() -> bytes:
            connection.sendall(data)
            return connection.recv(4)

        assert system.timed("upload", send) == data[-1].tobytes()
    os.wait()
    print(json.dumps(dict.fromkeys(("upload", "fetch", "move"), system.results["upload"])))


if __name__ == "__main__":
    main()
