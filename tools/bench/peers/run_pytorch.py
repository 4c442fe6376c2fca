"""PyTorch RPC's side of compare.py, over TCP. The first argument is TensorPipe's channel."""

import os
import sys
from typing import Any

import torch
from torch.distributed import rpc

from workloads import HOPS, Host, System, free_port, report


def same(x: Any) -> Any:
    return x


def bring(x: Any) -> Any:
    return x.local_value() if x.is_owner() else x.to_here()


def add(a: Any, b: Any) -> Any:
    return bring(a) + b.local_value()


def join(rank: int, channel: str, port: str) -> None:
    options = rpc.TensorPipeRpcBackendOptions(
        # A call that waits for its input holds a thread.
        num_worker_threads=HOPS + 56,
        init_method=f"tcp://127.0.0.1:{port}",
        _transports=["uv"],
        _channels=[channel],
    )
    rpc.init_rpc(str(rank), rank=rank, world_size=3, rpc_backend_options=options)


class PyTorch(System):
    def __init__(self, channel: str) -> None:
        super().__init__()
        port = str(free_port())
        workers = [
            self.start_worker([sys.executable, __file__, channel, "serve", str(rank), port])
            for rank in range(2)
        ]
        # A worker serves only once all have joined, so this leaves the rendezvous out.
        join(2, channel, port)
        self.note_idle_memory(workers[0].pid)

    def upload(self, host: Host, worker: int) -> Any:
        return rpc.remote(worker, same, (torch.from_numpy(host),))

    def add(self, a: Any, b: Any, worker: int) -> Any:
        return rpc.remote(worker, add, (a, b))

    def move(self, x: Any, worker: int) -> Any:
        return rpc.remote(worker, bring, (x,))

    def fetch(self, x: Any) -> Any:
        return x.to_here().numpy()

    def wait(self, x: Any) -> Any:
        x._get_future().wait()
        return x


if __name__ == "__main__":
    os.environ |= {"TP_SOCKET_IFNAME": "lo", "GLOO_SOCKET_IFNAME": "lo"}
    torch.set_num_threads(1)
    if sys.argv[2:3] == ["serve"]:
        print("ready to join", flush=True)
        join(int(sys.argv[3]), sys.argv[1], sys.argv[4])
        rpc.shutdown(timeout=0)
    else:
        report(PyTorch(sys.argv[1]), torch.__version__, chain_length=HOPS)
        os._exit(0)  # Its workers are gone, and a shutdown would wait for them.
