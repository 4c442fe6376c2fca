"""What the native backend asks of Python; see pytorch/backend/backend.cc."""

import numpy as np
import torch

from .. import _core, _errors, _session
from .._core import Device

_libraries: list[torch.library.Library] = []  # One unregisters its ops when it is dropped.


class OutOfMemory(_errors.OutOfMemory, torch.OutOfMemoryError):  # type: ignore[misc]
    """Programs catch it by either name."""


def device_at(index: int) -> Device:
    devices = _session.current().devices
    if not 0 <= index < len(devices):
        raise _errors.NotFound(
            f"there is no device farhand:{index}; the session has {len(devices)}"
        )
    return devices[index]


def _open_device(index: int) -> int:
    return _core.give_torch_device(device_at(index))


def _raise_error() -> None:
    try:
        _core.raise_torch_error()
    except _errors.OutOfMemory as error:
        raise OutOfMemory(*error.args) from None
    except np.linalg.LinAlgError as error:
        raise torch.linalg.LinAlgError(*error.args) from None


def register() -> None:
    library = torch.library.Library("farhand_internal", "IMPL", "CompositeExplicitAutograd")
    library.impl("open_device", _open_device)
    library.impl("raise_error", _raise_error)
    _libraries.append(library)
