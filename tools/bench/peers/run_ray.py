"""Ray's side of compare.py: two actors. One node shares memory, so nothing large would move."""

import os
from typing import Any

import ray

from workloads import Host, System, report


class Worker:
    def keep(self, x: Host) -> Host:
        return x

    def add(self, a: Host, b: Host) -> Host:
        return a + b


class Ray(System):
    moves_bulk = False

    def __init__(self) -> None:
        super().__init__()
        ray.init(include_dashboard=False, log_to_driver=False, _node_ip_address="127.0.0.1")
        self.cleanup.callback(ray.shutdown)
        self.actors = [ray.remote(enable_task_events=False)(Worker).remote() for _ in range(2)]

    def upload(self, host: Host, worker: int) -> Any:
        return self.actors[worker].keep.remote(host)

    def add(self, a: Any, b: Any, worker: int) -> Any:
        return self.actors[worker].add.remote(a, b)

    def fetch(self, x: Any) -> Any:
        return ray.get(x)

    def wait(self, x: Any) -> Any:
        ray.wait([x])
        return x


if __name__ == "__main__":
    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    report(Ray(), ray.__version__, chain_length=1000)
