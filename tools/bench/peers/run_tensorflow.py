"""TensorFlow's side of compare.py: remote eager mode, asynchronous."""

import sys
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from workloads import Host, System, free_port, report


class TensorFlow(System):
    def __init__(self) -> None:
        super().__init__()
        addresses = [f"127.0.0.1:{free_port()}" for _ in range(2)]
        workers = [
            self.start_worker([sys.executable, __file__, "serve", str(task), *addresses])
            for task in range(2)
        ]
        tf.config.experimental_connect_to_host(addresses)
        tf.config.experimental.set_synchronous_execution(False)
        self.note_idle_memory(workers[0].pid)
        self.on = [
            tf.device(f"/job:worker/replica:0/task:{task}/device:CPU:0") for task in range(2)
        ]
        self.here = tf.device("/job:localhost/replica:0/task:0/device:CPU:0")
        self.constants: dict[int, tuple[Host, Any]] = {}

    def upload(self, host: Host, worker: int) -> Any:
        # The copy out of NumPy is made once. A reshape is a new handle, with no mirror yet.
        with self.here:
            if id(host) not in self.constants:
                self.constants[id(host)] = host, tf.constant(host)
            local = tf.reshape(self.constants[id(host)][1], host.shape)
        with self.on[worker]:
            return tf.identity(local)

    def add(self, a: Any, b: Any, worker: int) -> Any:
        with self.on[worker]:
            return tf.raw_ops.AddV2(x=a, y=b)

    def chain(self, one: Any, length: int) -> Any:
        total = one
        with self.on[0]:
            for _ in range(length):
                total = tf.raw_ops.AddV2(x=total, y=one)
        return total

    def move(self, x: Any, worker: int) -> Any:
        fresh = self._unmirrored(x, 1 - worker)
        with self.on[worker]:
            return tf.identity(fresh)

    def fetch(self, x: Any) -> Any:
        # A handle keeps what it has fetched. Small ones are fetched only once.
        return (self._unmirrored(x, 1) if x.shape[0] > 16 else x)._numpy()

    def wait(self, x: Any) -> Any:
        context.async_wait()
        return x

    def _unmirrored(self, x: Any, worker: int) -> Any:
        with self.on[worker]:
            return tf.raw_ops.Identity(input=x)


def serve(task: int, addresses: list[str]) -> None:
    server = tf.distribute.Server({"worker": addresses}, "worker", task)
    print("serving", flush=True)
    server.join()


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        serve(int(sys.argv[2]), sys.argv[3:])
    else:
        report(TensorFlow(), tf.__version__, chain_length=5000)
