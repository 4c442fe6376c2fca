"""Checks examples/gpt2 on two CPU workers against transformers in one process, and times both,
and the loading of the weights. It downloads the model, and installs PyTorch on first use."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import farhand as fh
from environments import HERE, python_of

sys.path.append(str(HERE / "../../../examples/gpt2"))
from generate import local_weights, read_config
from gpt2 import GPT2

ROUNDS = 7
# For the other side's threads to stop spinning.
PAUSE_SECONDS = 0.3


def time_load(session: fh.Session, path: str) -> float:
    start = time.perf_counter()
    loaded = session.load(path, device="/cpu:0")
    seconds = time.perf_counter() - start
    assert loaded
    return seconds


def compare(peer: subprocess.Popen[str], logits_file: Path) -> None:
    assert peer.stdin is not None and peer.stdout is not None
    answers = iter(peer.stdout)
    weights, prompt, expected, version = json.loads(next(answers))
    folder, path = local_weights(Path(weights))
    seconds = defaultdict(list)

    def time_peer(job: str) -> None:
        print(job, file=peer.stdin, flush=True)
        seconds[job].append(float(next(answers)))

    with fh.local(2, data_dir=folder) as session:
        model = GPT2(session, read_config(str(Path(weights).parent)), "model", path)
        logits = np.concatenate(
            [np.asarray(step) for step, _ in model.steps(prompt, len(expected))]
        )
        error = np.abs(logits - np.load(logits_file)).max()
        assert error <= 1e-3, f"the logits differ by {error}"
        for _ in range(ROUNDS):
            time_peer("decode")
            time.sleep(PAUSE_SECONDS)
            start = time.perf_counter()
            tokens = list(model.generate(prompt, len(expected)))
            seconds["our decode"].append(time.perf_counter() - start)
            assert tokens == expected
        # Both sides load again and again in one process. A new worker has no pages to reuse.
        for _ in range(2 * ROUNDS):
            time_peer("load with NumPy")
            time_peer("load with PyTorch")
            seconds["our load"].append(time_load(session, path))
            with fh.local(1, data_dir=folder) as new:
                seconds["our first load"].append(time_load(new, path))

    median = {job: statistics.median(times) for job, times in seconds.items()}
    print(f"{version}: the same {len(expected)} tokens, and logits within {error:.1e}")
    their_load = min(median["load with NumPy"], median["load with PyTorch"])
    gigabytes = Path(weights).stat().st_size / 1e9
    for row, amount, unit, ours, theirs in [
        ("decode", len(expected), "tokens/s", median["our decode"], median["decode"]),
        ("load", gigabytes, "GB/s", median["our load"], their_load),
        ("load on a new worker", gigabytes, "GB/s", median["our first load"], their_load),
    ]:
        print(f"{row}: {amount / ours:.2f} {unit}, {theirs / ours:.2f} times {amount / theirs:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="distilbert/distilgpt2")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        logits_file = Path(scratch, "logits.npy")
        command = [python_of("pytorch"), HERE / "run_transformers.py", args.model, logits_file]
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        ) as peer:
            compare(peer, logits_file)


if __name__ == "__main__":
    main()
