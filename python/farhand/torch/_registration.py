"""Loads the native backend, and tells PyTorch of the device."""

import os
import runpy

import torch

from .. import _session
from .._daemons import TORCH_FOLDER
from . import _callbacks, _device_module, _pickling, _printing


def register() -> None:
    # PyTorch has one slot for a device type that is not its own.
    if (taken := torch._C._get_privateuse1_backend_name()) != "privateuseone":
        raise ImportError(f"PyTorch cannot have the device type farhand as well as {taken}")
    library = runpy.run_path(str(TORCH_FOLDER / "libraries.py"))["find"]("backend")
    torch.ops.load_library(library)

    torch.utils.rename_privateuse1_backend("farhand")
    _callbacks.register()
    torch.ops.farhand_internal.register_backend()
    torch._register_device_module("farhand", _device_module)
    torch.utils.generate_methods_for_privateuse1_backend(for_storage=True)
    _session.device_watchers.append(torch.ops.farhand_internal.forget_device_indices)
    _pickling.register()
    _printing.register()
    # Otherwise transformers looks for downloadable kernels, and refuses a device that has none.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")

    # A backward pass only issues ops, so autograd's threads would gain nothing. On the calling
    # thread Ctrl-C can end it, and it works even if autograd has counted its devices already.
    torch.autograd.set_multithreading_enabled(False)
