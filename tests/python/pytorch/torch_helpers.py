import copy
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import torch

import farhand.torch  # noqa: F401
from conftest import WORKER

DEVICE = "farhand:0"
WITH_TORCH = (f"--torch={sys.executable}", "--insecure")


def to(device, value):
    if isinstance(value, torch.Tensor):
        return value.detach().to(device, copy=True).requires_grad_(value.requires_grad)
    return copy.deepcopy(value).to(device) if isinstance(value, torch.nn.Module) else value


def assert_as_on_cpu(function, *inputs, exact=False, **tolerances):
    """`function` must give for copies of the inputs on the device what it gives on the CPU."""
    results = []
    for device in ("cpu", DEVICE):
        torch.manual_seed(0)
        results.append(function(*(to(device, x) for x in inputs)))
    expected, actual = results
    for leaf in torch.utils._pytree.tree_leaves(actual):
        assert not isinstance(leaf, torch.Tensor) or leaf.device == torch.device(DEVICE)
    if exact:
        tolerances = {"rtol": 0, "atol": 0}
    torch.testing.assert_close(actual, expected, check_device=False, **tolerances)


def gradients(model, loss):
    loss.backward()
    return loss, {name: p.grad for name, p in model.named_parameters() if p.grad is not None}


def status_of(address):
    command = [WORKER.with_name("farhand"), "status", "--json", f"--workers={address}"]
    return json.loads(subprocess.check_output(command))[0]


def engine_pids(address):
    holdings = [line for entry in status_of(address)["sessions"] for line in entry["largest"]]
    return [int(pid) for pid in re.findall(r"PyTorch engine \(pid (\d+)\)", " ".join(holdings))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def resident_bytes(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
