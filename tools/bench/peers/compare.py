"""Runs Farhand, TensorFlow, PyTorch RPC and Ray on the same work, in a network namespace that has
only loopback. The first run installs the peers, which takes some minutes and gigabytes."""

import argparse
import json
import statistics
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from environments import HERE, python_of
from workloads import BULK_BYTES

FLOOR = "raw TCP"
# The environment, the script and its arguments.
SYSTEMS: dict[str, tuple[str, ...]] = {
    "Farhand": ("", "run_farhand.py"),
    FLOOR: ("", "run_tcp.py"),
    "TensorFlow": ("tensorflow", "run_tensorflow.py"),
    "PyTorch basic": ("pytorch", "run_pytorch.py", "basic"),
    "PyTorch mpt_uv": ("pytorch", "run_pytorch.py", "mpt_uv"),
    "Ray": ("ray", "run_ray.py"),
}


def microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:,.0f} us"


def bandwidth(seconds: float) -> str:
    return f"{BULK_BYTES / seconds / 1e9:.2f} GB/s"


# In every row, less is better.
ROWS: dict[str, tuple[str, Callable[[float], str]]] = {
    "chain": ("chain of adds on 16 floats", lambda seconds: f"{1 / seconds:,.0f} ops/s"),
    "op": ("one op, then fetch", microseconds),
    "hop": ("hop, with an add", microseconds),
    "upload": ("upload, 64 MiB", bandwidth),
    "fetch": ("fetch, 64 MiB", bandwidth),
    "move": ("worker to worker, 64 MiB", bandwidth),
    "start": ("start to serving", lambda seconds: f"{seconds * 1e3:,.0f} ms"),
    "memory": ("idle worker's memory", lambda size: f"{size / 2**20:.0f} MiB"),
}

# By row, then by system.
Costs = dict[str, dict[str, float]]

# When the first process of the namespace ends, so does all that it started.
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "--pid",
    "--fork",
    "--kill-child",
    "--mount-proc",
]
ISOLATED += ["sh", "-c", 'ip link set lo up && "$@"', "sh"]


def run(name: str, command: list[str]) -> Any:
    result = subprocess.run([*ISOLATED, *command], capture_output=True, text=True, timeout=600)
    if result.returncode != 0:
        sys.exit(f"{name} failed:\n{result.stderr}")
    return json.loads(result.stdout.splitlines()[-1])


def measure(names: list[str], rounds: int, options: list[str]) -> tuple[Costs, dict[str, str]]:
    """The systems take turns, so that a noisy minute falls on all. Also gives their versions."""
    commands = {}
    for name in names:
        peer, script, *arguments = SYSTEMS[name]
        python = python_of(peer) if peer else sys.executable
        commands[name] = [python, str(HERE / script), *arguments, *options]
    runs, versions = defaultdict(list), {}
    for number in range(rounds):
        for name in names:
            print(f"round {number + 1} of {rounds}: {name}", file=sys.stderr)
            runs[name].append(result := run(name, commands[name]))
            versions[name] = result.get("version", "")
    return {
        row: {
            name: statistics.median(r[row] for r in runs[name])
            for name in names
            if row in runs[name][0]
        }
        for row in ROWS
    }, versions


def print_table(costs: Costs, names: list[str]) -> None:
    print(f"{'':25}", *(f"{name:>15}" for name in names), " against the best peer")
    for row, (title, show) in ROWS.items():
        cells = [show(costs[row][name]) if name in costs[row] else "" for name in names]
        peers = [cost for name, cost in costs[row].items() if name not in ("Farhand", FLOOR)]
        verdict = f"{min(peers) / costs[row]['Farhand']:6.1f} times" if peers else ""
        if FLOOR in costs[row]:
            verdict += f" ({costs[row][FLOOR] / costs[row]['Farhand']:.0%} of {FLOOR})"
        print(f"{title:25}", *(f"{cell:>15}" for cell in cells), verdict)


def print_chart(costs: Costs) -> None:
    print("\nLonger is better.")
    for row, (title, show) in ROWS.items():
        print(f"\n{title}")
        for name, cost in costs[row].items():
            bar = "#" * round(50 * min(costs[row].values()) / cost)
            print(f"  {name:15}|{bar} {show(cost)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    peers = [name for name, (environment, *_) in SYSTEMS.items() if environment]
    parser.add_argument("--peers", nargs="*", choices=peers, default=peers)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="few repeats, to see that it runs")
    args = parser.parse_args()
    names = ["Farhand", FLOOR, *args.peers]
    costs, versions = measure(names, args.rounds, ["--quick"] * args.quick)
    print(", ".join(f"{name} {version}" for name, version in versions.items() if version))
    print_table(costs, names)
    print_chart(costs)


if __name__ == "__main__":
    main()
