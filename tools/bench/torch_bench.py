"""Times PyTorch on a worker against the same code run locally, on the first GPU or else the CPU.

It needs torch and transformers. The models have their real sizes and random weights, so nothing is
downloaded. Each figure is the median of runs that alternate between the devices, after a warm-up.
"""

import argparse
import copy
import importlib
import json
import multiprocessing
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import Any

import torch
import transformers

import farhand
from processes import servers

HERE = Path(__file__).parent
ROUND_TRIP = 0.030
CHAIN = 50_000
NEW_TOKENS = 32

Run = Callable[[], object]
# Sets the work up on a device. What it returns does the work once, and waits for its result.
Workload = Callable[[str], Run]


def chain(device: str) -> Run:
    one = torch.ones(16, device=device)

    def run() -> float:
        total = one
        for _ in range(CHAIN):
            total = total + one
        return float(total[0])

    return run


def upload(device: str) -> Run:
    data, there = torch.ones(16 << 20), torch.empty(16 << 20, device=device)
    return lambda: there.copy_(data)[-1].item()


def download(device: str) -> Run:
    data, here = torch.ones(16 << 20, device=device), torch.empty(16 << 20)
    return lambda: here.copy_(data)[-1].item()


def distilgpt2() -> Any:
    return transformers.GPT2LMHeadModel(transformers.GPT2Config(n_layer=6))


def resnet18() -> Any:
    config = transformers.ResNetConfig(
        depths=[2] * 4, hidden_sizes=[64, 128, 256, 512], layer_type="basic", num_labels=1000
    )
    return transformers.ResNetForImageClassification(config)


def generation() -> Workload:
    original, prompt = distilgpt2().eval(), torch.randint(50_000, (1, 16))

    def on(device: str) -> Run:
        model = copy.deepcopy(original).to(device)
        return lambda: model.generate(
            prompt.to(device),
            max_new_tokens=NEW_TOKENS,
            min_new_tokens=NEW_TOKENS,
            do_sample=False,
            pad_token_id=0,
        ).tolist()

    return on


def training(original: Any, optimizer_type: Any, **batch: torch.Tensor) -> Workload:
    def on(device: str) -> Run:
        model = copy.deepcopy(original).to(device).train()
        # Left to itself, PyTorch would choose another algorithm on each device.
        optimizer = optimizer_type(model.parameters(), lr=1e-4, foreach=True)

        def step() -> float:
            loss = model(**{name: x.to(device) for name, x in batch.items()}).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            return float(loss.item())

        return step

    return on


def workloads(scale: int) -> dict[str, Callable[[], Workload]]:
    transformers.logging.set_verbosity_error()
    torch.manual_seed(0)
    text = torch.randint(50_000, (4 * scale, 64))
    images, classes = torch.randn(8 * scale, 3, 224, 224), torch.randint(1000, (8 * scale,))
    return {
        f"chain of {CHAIN:,} adds": lambda: chain,
        f"distilgpt2, generate {NEW_TOKENS} tokens": generation,
        "distilgpt2, training step": lambda: training(
            distilgpt2(), torch.optim.AdamW, input_ids=text, labels=text
        ),
        "resnet18, training step": lambda: training(
            resnet18(), torch.optim.SGD, pixel_values=images, labels=classes
        ),
        # So short that a round trip stands out from the noise.
        "resnet18, tiny training step": lambda: training(
            resnet18(), torch.optim.SGD, pixel_values=images[:2, :, :64, :64], labels=classes[:2]
        ),
        "copy 64 MiB to the device": lambda: upload,
        "copy 64 MiB from the device": lambda: download,
    }


@cache
def local_run(name: str, scale: int, device: str) -> Run:
    return workloads(scale)[name]()(device)


def run_locally(name: str, scale: int, device: str) -> None:
    """For a process of its own, as importing farhand.torch can break backward passes on CUDA."""
    local_run(name, scale, device)()


def median_seconds(runs: list[Run], rounds: int, pause: float) -> list[float]:
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds + 2):
        for run, seconds in zip(runs, times, strict=True):
            time.sleep(pause)
            start = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[2:]) for seconds in times]


@contextmanager
def near_and_far() -> Iterator[None]:
    """Opens a session in which farhand:0 is on loopback, and farhand:1 a round trip away."""
    importlib.import_module("farhand.torch")
    with servers() as started, tempfile.NamedTemporaryFile("w") as token:
        print(secrets.token_hex(), file=token, flush=True)
        flags = [f"--token_file={token.name}", f"--torch={sys.executable}"]
        near, far = started.worker(*flags), started.relay(started.worker(*flags), ROUND_TRIP)
        with farhand.connect([near, far], token_file=token.name):
            yield


def rpc_seconds_per_op() -> float:
    command = [sys.executable, str(HERE / "peers/run_pytorch.py"), "basic"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(json.loads(output.splitlines()[-1])["chain"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="the rows whose names have this text")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the training batches")
    options = parser.parse_args()
    on_gpu = torch.cuda.is_available()
    # On the CPU, the last process's OpenMP threads spin for 0.2 s.
    local_device, pause = ("cuda", 0.0) if on_gpu else ("cpu", 0.25)
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads, against {local_device}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as helper, near_and_far():

        def in_helper(name: str) -> None:
            helper.submit(run_locally, name, options.scale, local_device).result()

        for name, make in workloads(options.scale).items():
            if options.only not in name:
                continue
            # A worker with several GPUs would move the far one's index.
            devices = ["farhand:0"] + (["farhand:1"] if "training" in name and not on_gpu else [])
            runs: list[Callable[[], object]] = [partial(in_helper, name), *map(make(), devices)]
            local, near, *far = median_seconds(runs, options.rounds, pause)
            line = f"{name:32} {local * 1e3:7.1f} ms local {near * 1e3:7.1f} ms remote"
            line += f" {local / near:5.0%} of local speed"
            if far:
                line += f"; {(far[0] - near) / ROUND_TRIP:.1f} more round trips at {ROUND_TRIP} s"
            if "chain" in name and not on_gpu:
                line += f"; {rpc_seconds_per_op() / (near / CHAIN):.0f} times PyTorch RPC"
            print(line, flush=True)


if __name__ == "__main__":
    main()
