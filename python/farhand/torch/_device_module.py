"""`torch.farhand`: what `torch.cuda` is for GPUs, with the same names and arguments.

Each function that takes a device takes an index, a name such as "farhand:1" or a torch.device,
and otherwise means the current device.
"""

from typing import Any, TypeAlias

import torch

from .. import _core, _session
from ._callbacks import device_at

__all__ = [
    "current_device",
    "current_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "reset_peak_memory_stats",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "synchronize",
]

_Device: TypeAlias = torch.device | str | int | None

# kMostDevices of pytorch/backend/target.h.
_MOST_DEVICES = 64
# Activation checkpointing keeps the generators' states only if this is true.
_initialized = True


def _index(device: _Device) -> int:
    if isinstance(device, int):
        return device
    named = torch.device("farhand" if device is None else device)
    if named.type != "farhand":
        raise ValueError(f"expected a farhand device, but got {named}")
    return current_device() if named.index is None else int(named.index)


# ---- Devices ----


def is_available() -> bool:
    """Always true, since a session is implied when one is needed."""
    return True


def is_initialized() -> bool:
    return True


def device_count() -> int:
    return min(len(_session.current().devices), _MOST_DEVICES)


def get_device_name(device: _Device = None) -> str:
    """Such as "/job:worker/task:1/device:GPU:0"."""
    return device_at(_index(device)).name


def current_device() -> int:
    return int(torch.accelerator.current_device_index())


def set_device(device: _Device) -> None:
    torch.accelerator.set_device_index(_index(device))


class device:
    """Makes a device the current one within a `with` block."""

    def __init__(self, device: _Device) -> None:
        self.idx = _index(device)

    def __enter__(self) -> None:
        self._previous = current_device()
        set_device(self.idx)

    def __exit__(self, *exception: object) -> None:
        set_device(self._previous)


def current_stream(device: _Device = None) -> Any:
    return torch.accelerator.current_stream(_index(device))


def synchronize(device: _Device = None) -> None:
    """Waits for the device's ops, and raises an error of theirs that has not been raised yet."""
    current_stream(device).synchronize()


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return True


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


# ---- Random numbers ----


def _generator(device: _Device) -> Any:
    return torch.ops.farhand_internal.default_generator(_index(device))


def _is_in_bad_fork() -> bool:
    return _core.is_forked_child()


def manual_seed(seed: int) -> None:
    _generator(None).manual_seed(int(seed))


def manual_seed_all(seed: int) -> None:
    for index in range(_MOST_DEVICES):
        _generator(index).manual_seed(int(seed))


def initial_seed() -> int:
    return int(_generator(None).initial_seed())


def get_rng_state(device: _Device = None) -> Any:
    # Generator.get_state() would keep the GIL while it waits.
    return torch.ops.farhand_internal.default_generator_state(_index(device))


def set_rng_state(new_state: torch.Tensor, device: _Device = None) -> None:
    _generator(device).set_state(new_state)


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: list[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


# ---- Memory ----


def memory_allocated(device: _Device = None) -> int:
    """The bytes of this program's tensors on the device. It does not wait."""
    return int(torch.accelerator.memory_allocated(_index(device)))


def max_memory_allocated(device: _Device = None) -> int:
    return int(torch.accelerator.max_memory_allocated(_index(device)))


memory_reserved = memory_allocated
max_memory_reserved = max_memory_allocated


def reset_peak_memory_stats(device: _Device = None) -> None:
    torch.accelerator.reset_peak_memory_stats(_index(device))


def mem_get_info(device: _Device = None) -> tuple[int, int]:
    """What is free under the worker's --memory_limit, with all sessions counted, and that limit."""
    free, limit = torch.accelerator.get_memory_info(_index(device))
    return free, limit


def empty_cache() -> None:
    """Has the workers give back the memory that they keep for this program's later tensors."""
    torch.accelerator.empty_cache()
