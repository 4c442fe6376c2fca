"""Moves elements between NumPy and the workers, and between devices."""

from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _hidden_transfers, _progress
from ._core import Array, Device
from ._dtypes import as_dtype
from ._inputs import as_numpy, refuse_own_arithmetic
from ._types import DType


def as_operand(obj: object, dtype: DType | None) -> npt.NDArray[Any]:
    """The elements of an argument that the caller has not converted with asarray()."""
    refuse_own_arithmetic(obj)
    host = as_numpy(obj, dtype)
    as_dtype(host.dtype)  # Raises for a dtype that Farhand lacks, before a session is implied.
    return host


def upload(obj: object, dtype: DType | None, device: Device) -> Array:
    return upload_plain(as_operand(obj, dtype), device)


def upload_plain(host: npt.NDArray[Any], device: Device) -> Array:
    dtype = as_dtype(host.dtype)
    if _core.is_embedded(device) or not host.flags.aligned:
        host = np.array(host, dtype, order="C")  # An embedded worker keeps what it is given.
    data = np.asarray(host, dtype, order="C").reshape(-1).view(np.uint8)
    if data.size < _progress.SMALLEST_BYTES:
        return _core.upload(data, dtype, host.shape, device, None)
    with _progress.showing("upload", data.size) as progress:
        return _core.upload(data, dtype, host.shape, device, progress)


def fetch(x: Array) -> npt.NDArray[Any]:
    size = x.size * x.dtype.itemsize
    _hidden_transfers.before_fetch(size)
    if size < _progress.SMALLEST_BYTES:
        data = _core.fetch(x, None)
    else:
        with _progress.showing("fetch", size) as progress:
            data = _core.fetch(x, progress)
    host = data.view(x.dtype).reshape(x.shape)
    return host.copy() if _core.is_embedded(x.device) else host


def move(x: Array, device: Device) -> Array:
    """`x` itself if it is there already. Between sessions, it goes through this process."""
    if not _core.same_session(x.device, device):
        return upload(fetch(x), None, device)
    return x if x.device == device else _core.move(x, device)
