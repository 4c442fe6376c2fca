"""The standard's inspection API."""

from . import _dtypes
from ._core import Device
from ._session import as_device, current
from ._types import DeviceLike, DType

VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")


class Info:
    """What Farhand can do. Devices are those of the latest open session."""

    def capabilities(self) -> dict[str, bool | int]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 32}

    def default_device(self) -> Device:
        return as_device(None)

    def devices(self) -> tuple[Device, ...]:
        return tuple(current().devices)

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, DType]:
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, DType]:
        """The standard's dtypes, which leave out the 16-bit floats. Every device has them all."""
        return {
            dtype.name: dtype
            for dtype in _dtypes.ALL
            if dtype not in (_dtypes.float16, _dtypes.bfloat16)
            and (kind is None or _dtypes.isdtype(dtype, kind))
        }


def __array_namespace_info__() -> Info:
    """Says what Farhand can do."""
    return Info()
