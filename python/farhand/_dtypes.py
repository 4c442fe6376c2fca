"""The dtypes, which are NumPy's objects, and the standard's functions about them."""

import builtins
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np

from . import _core
from ._core import Array
from ._types import Casting, DType, DTypeLike

bool: DType = np.dtype(np.bool)
int8: DType = np.dtype(np.int8)
int16: DType = np.dtype(np.int16)
int32: DType = np.dtype(np.int32)
int64: DType = np.dtype(np.int64)
uint8: DType = np.dtype(np.uint8)
uint16: DType = np.dtype(np.uint16)
uint32: DType = np.dtype(np.uint32)
uint64: DType = np.dtype(np.uint64)
float16: DType = np.dtype(np.float16)
bfloat16: DType = np.dtype(ml_dtypes.bfloat16)
float32: DType = np.dtype(np.float32)
float64: DType = np.dtype(np.float64)
complex64: DType = np.dtype(np.complex64)
complex128: DType = np.dtype(np.complex128)

_SIGNED = (int8, int16, int32, int64)
_UNSIGNED = (uint8, uint16, uint32, uint64)
_FLOATS = (float16, bfloat16, float32, float64)
_COMPLEX = (complex64, complex128)
ALL: tuple[DType, ...] = (bool, *_SIGNED, *_UNSIGNED, *_FLOATS, *_COMPLEX)
_core.set_dtypes(ALL)

_CANONICAL = {dtype: dtype for dtype in ALL}
_KINDS = {
    "bool": (bool,),
    "signed integer": _SIGNED,
    "unsigned integer": _UNSIGNED,
    "integral": _SIGNED + _UNSIGNED,
    "real floating": _FLOATS,
    "complex floating": _COMPLEX,
    "numeric": ALL[1:],
}


def as_dtype(dtype: DTypeLike | Array) -> DType:
    """The one object by which the extension knows a dtype."""
    if isinstance(dtype, Array):
        return dtype.dtype
    given: DType = np.dtype(dtype)
    try:
        return _CANONICAL[given if given.isnative else given.newbyteorder("=")]
    except KeyError:
        raise TypeError(f"Farhand has no dtype {given}") from None


def is_complex(x: Array) -> builtins.bool:
    return x.dtype.kind == "c"


def is_exact(dtype: DType) -> builtins.bool:
    return dtype.kind in "biu"


def keeps_kind(source: DType, target: DType) -> builtins.bool:
    """Whether a cast stays within bool, integers, floats or complex numbers, or moves up them."""
    ranks = {"b": 0, "i": 1, "u": 1, "c": 3}
    return ranks.get(source.kind, 2) <= ranks.get(target.kind, 2)


@dataclass(frozen=True)
class FloatInfo:
    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    def __getattr__(self, name: str) -> Any:
        """NumPy's other limits, such as `tiny` and `resolution`."""
        if name.startswith("_") or name == "dtype":
            raise AttributeError(name)
        return getattr(ml_dtypes.finfo(self.dtype), name)  # type: ignore[no-untyped-call]


def finfo(type: DTypeLike | Array, /) -> FloatInfo:
    """The limits of a floating-point dtype, or of a complex one's parts."""
    info = ml_dtypes.finfo(as_dtype(type))  # type: ignore[no-untyped-call]
    limits = (info.eps, info.max, info.min, info.smallest_normal)
    eps, largest, lowest, smallest = map(float, limits)
    return FloatInfo(info.bits, eps, largest, lowest, smallest, as_dtype(info.dtype))


def iinfo(type: DTypeLike | Array, /) -> "np.iinfo[Any]":
    """The limits of an integer dtype."""
    return np.iinfo(as_dtype(type))


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> builtins.bool:
    """Whether a dtype is another, or of a kind such as "integral", or of any in a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if isinstance(kind, str) and kind not in _KINDS:
        raise ValueError(f"{kind!r} is not one of the kinds {', '.join(map(repr, _KINDS))}")
    return np.dtype(dtype) in (_KINDS[kind] if isinstance(kind, str) else (np.dtype(kind),))


def result_type(*arrays_and_dtypes: Array | DTypeLike | complex) -> DType:
    """The dtype to which these arrays, dtypes and Python numbers promote."""
    if not arrays_and_dtypes:
        raise ValueError("at least one array or dtype is required")
    dtypes, numbers, alone = [], [], len(arrays_and_dtypes) == 1
    each: Any
    for each in arrays_and_dtypes:
        if type(each) in (builtins.bool, int, float, complex):
            # A number's value counts only if it stands alone.
            numbers.append(as_dtype(np.asarray(each).dtype if alone else type(each)))
        else:
            dtype = each if isinstance(each, type) else getattr(each, "dtype", each)
            dtypes.append(as_dtype(dtype))
    return numbers[0] if alone and numbers else _core.common_dtype(dtypes, numbers)


def can_cast(
    from_: DTypeLike | Array, to: DTypeLike, /, casting: Casting = "safe"
) -> builtins.bool:
    """Whether promotion would turn one dtype into the other, or another rule allows the cast."""
    if casting != "safe":
        return np.can_cast(as_dtype(from_), as_dtype(to), casting)
    return result_type(as_dtype(from_), as_dtype(to)) is as_dtype(to)
