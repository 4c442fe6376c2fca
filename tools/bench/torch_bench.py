"""Times PyTorch on a worker against the same code on this process's CPU.

It needs torch and transformers. The models have their real sizes and random weights, so nothing is
downloaded. Each figure is the median of runs that alternate between the devices, after a warm-up.
"""

import argparse
import copy
import json
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

import farhand
import farhand.torch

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


def median_seconds(runs: list[Run], rounds: int) -> list[float]:
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(rounds + 2):
        for run, seconds in zip(runs, times, strict=True):
            time.sleep(0.25)  # The last process's OpenMP threads spin for 0.2 s.
            start = time.perf_counter()
            run()
            seconds.append(time.perf_counter() - start)
    return [statistics.median(seconds[2:]) for seconds in times]


@contextmanager
def near_and_far() -> Iterator[None]:
    """Opens a session in which farhand:0 is on loopback, and farhand:1 a round trip away."""
    with ExitStack() as stack:

        def start(*command: str | Path) -> str:
            process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
            )
            stack.enter_context(process)
            stack.callback(process.terminate)
            assert process.stdout is not None
            return str(process.stdout.readline()).replace(":", " ").split()[-1]

        token = stack.enter_context(tempfile.NamedTemporaryFile("w"))
        print(secrets.token_hex(), file=token, flush=True)
        worker = Path(farhand.__file__).with_name("bin") / "farhand-worker"
        flags = ["--listen=127.0.0.1:0", f"--token_file={token.name}", f"--torch={sys.executable}"]
        near, behind_relay = start(worker, *flags), start(worker, *flags)
        far = start(sys.executable, HERE / "delay_relay.py", behind_relay, str(ROUND_TRIP))
        addresses = [f"127.0.0.1:{port}" for port in (near, far)]
        stack.enter_context(farhand.connect(addresses, token_file=token.name))
        yield


def rpc_seconds_per_op() -> float:
    command = [sys.executable, str(HERE / "peers/run_pytorch.py"), "basic"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return float(json.loads(output.splitlines()[-1])["chain"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--only", default="", help="the rows whose names have this text")
    options = parser.parse_args()
    transformers.logging.set_verbosity_error()
    torch.manual_seed(0)
    text = torch.randint(50_000, (4, 64))
    images, classes = torch.randn(8, 3, 224, 224), torch.randint(1000, (8,))
    rows: dict[str, Callable[[], Workload]] = {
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
    print(f"torch {torch.__version__}, {torch.get_num_threads()} threads")
    with near_and_far():
        for name, make in rows.items():
            if options.only not in name:
                continue
            devices = ["cpu", "farhand:0"] + (["farhand:1"] if "training" in name else [])
            local, near, *far = median_seconds(list(map(make(), devices)), options.rounds)
            line = f"{name:32} {local * 1e3:7.1f} ms local {near * 1e3:7.1f} ms remote"
            line += f" {local / near:5.0%} of local speed"
            if far:
                line += f"; {(far[0] - near) / ROUND_TRIP:.1f} more round trips at {ROUND_TRIP} s"
            if "chain" in name:
                line += f"; {rpc_seconds_per_op() / (near / CHAIN):.0f} times PyTorch RPC"
            print(line, flush=True)


if __name__ == "__main__":
    main()
