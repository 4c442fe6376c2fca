"""DLPack on the host. NumPy does the work, and sees bfloat16, which it lacks, as uint16."""

from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._dtypes import bfloat16, uint16

CPU = (1, 0)


def to_capsule(
    host: npt.NDArray[Any], max_version: tuple[int, int] | None, copy: bool | None
) -> Any:
    if host.dtype != bfloat16:
        return host.__dlpack__(max_version=max_version, copy=copy)
    capsule = host.view(uint16).__dlpack__(max_version=max_version, copy=copy)
    _core.relabel_uint16_as_bfloat16(capsule)
    return capsule


class _ForNumPy:
    """Stands between another library's array and np.from_dlpack(), to adapt the capsule."""

    def __init__(self, source: Any) -> None:
        self._source = source
        self.is_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self._source.__dlpack__(**options)
        if _core.lacks_its_elements(capsule):  # NumPy would give uninitialized memory.
            raise BufferError(f"this {type(self._source).__name__} has no elements in memory")
        self.is_bfloat16 = _core.relabel_bfloat16_as_uint16(capsule)
        return capsule


def to_numpy(source: Any) -> npt.NDArray[Any]:
    """The elements of another library's array. The result may share its memory."""
    # PyTorch conjugates and negates a view by setting a flag, which DLPack does not carry.
    for method in ("resolve_conj", "resolve_neg"):
        if hasattr(type(source), method):
            source = getattr(source, method)()
    on_cpu = source.__dlpack_device__()[0] == CPU[0]
    adapter = _ForNumPy(source)
    host = np.from_dlpack(adapter, device=None if on_cpu else "cpu")
    return host.view(bfloat16) if adapter.is_bfloat16 else host
