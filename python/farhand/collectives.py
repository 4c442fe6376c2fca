"""Calls that combine or share arrays across devices.

Each returns at once, with one result for each input, on that input's device. The data goes straight
from worker to worker. The inputs are left as they are, and each result is an array of its own.

They take PyTorch's tensors on `farhand` devices too, and then return tensors, outside autograd.
"""

import sys
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypeVar

from . import _core, _session
from ._core import Array, Device
from ._types import DeviceLike

if TYPE_CHECKING:
    import torch

__all__ = ["all_gather", "all_reduce", "broadcast", "reduce_scatter"]

_Op: TypeAlias = Literal["sum", "mean", "prod", "max", "min"]
_Value = TypeVar("_Value", bound="Array | torch.Tensor")


def all_reduce(arrays: Iterable[_Value], /, op: _Op = "sum") -> list[_Value]:
    """Each result is the elementwise reduction of the arrays, with the same bits on every device.

    They must have one shape and dtype, which the results keep. So "mean" refuses integers.
    """
    return _run("all_reduce", arrays, lambda inputs: _core.all_reduce(inputs, str(op)))


def reduce_scatter(arrays: Iterable[_Value], /, op: _Op = "sum", *, axis: int = 0) -> list[_Value]:
    """Cuts the reduction of all_reduce() as array_split() does, and result i is part i."""
    return _run(
        "reduce_scatter", arrays, lambda inputs: _core.reduce_scatter(inputs, str(op), axis)
    )


def all_gather(arrays: Iterable[_Value], /, *, axis: int = 0) -> list[_Value]:
    """Each result is the arrays joined along the axis, in which their lengths may differ.

    They must have one dtype. A 0-d array counts as a vector of one element.
    """
    return _run("all_gather", arrays, lambda inputs: _core.all_gather(inputs, axis))


def broadcast(x: _Value, /, devices: "Iterable[DeviceLike | torch.device | int]") -> list[_Value]:
    """A copy of `x` on each of the devices, which may include its own.

    For a tensor, a device may also be given in PyTorch's ways, such as "farhand:1".
    """
    if isinstance(devices, str | Device):
        raise TypeError("broadcast() takes a list of devices, not a single one")
    as_device = _torch_device if _is_tensor(x) else _array_device
    targets = [as_device(device) for device in devices]
    return _run("broadcast", [x], lambda inputs: _core.broadcast_to_devices(inputs[0], targets))


def _array_device(device: Any) -> Device:
    if device is None:
        raise TypeError("a device is a Device or its name, not None")
    return _session.as_device(device)


def _torch_device(device: Any) -> Device:
    if device is None or isinstance(device, Device) or str(device).startswith("/"):
        return _array_device(device)
    from .torch._callbacks import device_at
    from .torch._device_module import _index

    return device_at(_index(device))


def _is_tensor(value: Any) -> bool:
    """Whether it is PyTorch's, on a worker. If so, farhand.torch has been imported already."""
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
    if not (isinstance(tensor_type, type) and issubclass(type(value), tensor_type)):
        return False
    if value.device.type != "farhand":
        raise ValueError(f"a collective takes tensors on farhand devices, not on {value.device}")
    return True


def _run(name: str, values: Any, collective: Callable[[list[Array]], list[Array]]) -> list[Any]:
    # Iterating over one array would quietly give its rows, all on one device.
    if hasattr(values, "shape"):
        raise TypeError(f"{name}() takes a list with an array for each device, not a single array")
    values = list(values)
    if all(isinstance(value, Array) for value in values):
        return collective(values)
    if not all(map(_is_tensor, values)):
        kinds = " and ".join(sorted({type(value).__name__ for value in values}))
        raise TypeError(f"{name}() takes either Farhand's arrays or PyTorch's tensors, not {kinds}")
    from .torch import from_array, to_array

    return [from_array(result) for result in collective([to_array(value) for value in values])]
