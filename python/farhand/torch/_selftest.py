"""Checks PyTorch on each device of a worker against this process's CPU.

    python -m farhand.torch._selftest

It starts a worker on this host, unless FARHAND_WORKERS names some. The checks are of what differs
on a GPU: kernels and their saved results, generators, memory, copies, and a failed assertion.
"""

import copy
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

import farhand

from . import from_array, to_array

Check = Callable[[str], None]


def _assert_close(actual: Any, expected: Any, tolerance: float = 2e-3) -> None:
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance, check_device=False)


def _agrees(model: nn.Module, x: torch.Tensor, device: str) -> None:
    """The model's output, gradients and buffers must be those of the CPU."""
    results = []
    for place in ("cpu", device):
        moved = copy.deepcopy(model).to(place)
        y = moved(x.to(place))
        y = y[0] if isinstance(y, tuple) else y
        y.sin().mean().backward()
        results.append((y, [p.grad for p in moved.parameters()], list(moved.buffers())))
    _assert_close(results[1], results[0])


def _copies(device: str) -> None:
    x = torch.randn(3000, 1000)
    for other in range(torch.accelerator.device_count()):
        assert torch.equal(x.to(device).t().to(f"farhand:{other}").cpu(), x.t())
    assert torch.equal(from_array(to_array(x.to(device))).cpu(), x)


def _dynamic_shapes(device: str) -> None:
    x = torch.randn(50, 20).round()
    there = x.to(device)
    _assert_close([there[there > 0], there.unique()], [x[x > 0], x.unique()])


def _attention(dtype: torch.dtype, device: str) -> None:
    inputs = torch.randn(3, 2, 4, 37, 16).to(dtype).float()
    for mask in (None, torch.ones(37, 37).tril().bool()):
        results = []
        for place, kind in (("cpu", torch.float32), (device, dtype)):
            x = inputs.to(place, kind, copy=True).requires_grad_()
            masking = {"is_causal": True} if mask is None else {"attn_mask": mask.to(place)}
            y = functional.scaled_dot_product_attention(*x, **masking)
            results.append([y.float(), torch.autograd.grad(y.sum(), x)[0].float()])
        _assert_close(results[1], results[0], 2e-3 if dtype == torch.float32 else 0.1)


def _random_numbers(device: str) -> None:
    model = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.5).to(device)
    x = torch.randn(9, 2, 16, device=device, requires_grad=True)
    slopes = []
    for run in (model, partial(checkpoint, model, use_reentrant=False)):
        torch.manual_seed(1)
        slopes.append(torch.autograd.grad(run(x).sin().sum(), x))
    _assert_close(*slopes)
    own = torch.Generator(device)
    assert torch.equal(*(torch.rand(9, device=device, generator=own.manual_seed(2)) for _ in "ab"))


def _mixed_precision(device: str) -> None:
    model = nn.Sequential(nn.Linear(16, 16), nn.LayerNorm(16), nn.Linear(16, 1)).to(device)
    optimizer = torch.optim.AdamW(model.parameters(), lr=0.01, fused=True)
    scaler, x = torch.amp.GradScaler("farhand", init_scale=64), torch.randn(32, 16, device=device)
    losses = []
    for _ in range(30):
        with torch.autocast("farhand"):
            losses.append(functional.mse_loss(model(x), x[:, :1]))
        scaler.scale(losses[-1]).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
    assert losses[-1] < losses[0] / 2


def _memory(device: str) -> None:
    free = torch.accelerator.get_memory_info(device)[0]
    held = torch.ones(64 << 20, dtype=torch.uint8, device=device)
    assert torch.accelerator.get_memory_info(device)[0] <= free - held.nbytes // 2


def _bad_index(device: str) -> None:
    """On a GPU this ends the engine. Either way it must raise, and new tensors must work."""
    table = torch.ones(3, 2, device=device)
    try:
        functional.embedding(torch.tensor([7], device=device), table).cpu()
    except (IndexError, farhand.Unavailable):
        assert torch.ones(2, device=device).sum().item() == 2
    else:
        raise AssertionError("there was no error")


def _checks() -> dict[str, Check]:
    vision = nn.Sequential(
        nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.AvgPool2d(2), nn.GroupNorm(2, 8)
    )
    images, sequences = torch.randn(4, 3, 16, 16), torch.randn(7, 2, 16)
    return {
        "copies": _copies,
        "shapes that depend on data": _dynamic_shapes,
        "convolution": partial(_agrees, vision, images),
        "convolution, in eval()": partial(_agrees, copy.deepcopy(vision).eval(), images),
        "channels last": partial(_agrees, vision, images.to(memory_format=torch.channels_last)),
        "LSTM": partial(_agrees, nn.LSTM(16, 8), sequences),
        "GRU": partial(_agrees, nn.GRU(16, 8), sequences),
        "embedding bag": partial(_agrees, nn.EmbeddingBag(9, 4), torch.randint(9, (3, 5))),
        "transformer": partial(_agrees, nn.TransformerEncoderLayer(16, 2, 32, 0), sequences),
        "attention, float32": partial(_attention, torch.float32),
        "attention, float16": partial(_attention, torch.float16),
        "attention, bfloat16": partial(_attention, torch.bfloat16),
        "random numbers": _random_numbers,
        "mixed precision": _mixed_precision,
        "memory": _memory,
        "a bad index": _bad_index,
    }


def main() -> int:
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False
    failures = 0
    with farhand.connect() if os.environ.get("FARHAND_WORKERS") else farhand.local(1) as session:
        for index, device in enumerate(session.devices):
            print(f"torch {torch.__version__} on {device!r}")
            for name, check in _checks().items():
                try:
                    check(f"farhand:{index}")
                    torch.accelerator.synchronize(index)
                    print(f"  ok      {name}", flush=True)
                except Exception as error:
                    failures += 1
                    print(f"  FAILED  {name}: {type(error).__name__}: {error}", flush=True)
    print(f"{failures} failed")
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())
