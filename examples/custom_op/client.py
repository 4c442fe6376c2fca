"""Calls the custom op from Python: client.py HOST:PORT"""

import sys

import farhand as fh

with fh.connect(sys.argv[1:] or "127.0.0.1:7070") as session:
    gate = fh.asarray([-1, 0, 1], dtype=fh.float32)
    print(*session.call("acme.swiglu", gate, gate + 2, beta=2.0).tolist(), sep="\n")
