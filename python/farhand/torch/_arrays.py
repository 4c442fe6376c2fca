"""Copies between PyTorch's tensors and Farhand's arrays, on the worker."""

import torch

from .. import _core, _session
from .._core import Array
from .._dtypes import as_dtype


def from_array(x: Array, /) -> torch.Tensor:
    """A tensor with the present value of `x`, on the same device. It does not wait.

    The array must belong to the latest open session.
    """
    if not isinstance(x, Array):
        raise TypeError(f"from_array() takes a farhand.Array, not {type(x).__name__}")
    devices = _session.current().devices
    if x.device not in devices or not _core.same_session(x.device, devices[0]):
        raise ValueError("the array is not on a device of the latest open session")
    device = torch.device("farhand", devices.index(x.device))
    tensor = torch.empty(x.shape, dtype=getattr(torch, x.dtype.name), device=device)
    torch.ops.farhand_internal.fill_from_array(tensor, _core.give_torch_array(x))
    return tensor


def to_array(tensor: torch.Tensor, /) -> Array:
    """An array with the present value of `tensor`, on the same device. It does not wait."""
    if not isinstance(tensor, torch.Tensor):
        raise TypeError(f"to_array() takes a torch.Tensor, not {type(tensor).__name__}")
    if tensor.device.type != "farhand":
        raise ValueError(f"the tensor is on {tensor.device}; farhand.from_dlpack() uploads one")
    dtype = _core.dtype_number(as_dtype(str(tensor.dtype).removeprefix("torch.")))
    return _core.take_torch_array(torch.ops.farhand_internal.copy_to_array(tensor.detach(), dtype))
