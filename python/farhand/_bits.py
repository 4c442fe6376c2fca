"""Packs, unpacks and counts bits."""

from typing import Literal

from . import _dtypes
from ._core import Array
from ._creation import cast, positions
from ._dtypes import is_exact
from ._operands import as_array
from ._reductions import sum
from ._stacking import pad
from ._types import ArrayLike
from ._ufuncs import Unary
from ._views import flatten, moveaxis, reshape

_BitOrder = Literal["big", "little"]


def _shifts(bitorder: _BitOrder, x: Array) -> Array:
    if bitorder not in ("big", "little"):
        raise ValueError(f'bitorder must be "big" or "little", not {bitorder!r}')
    shifts = cast(positions(8, x.device), _dtypes.uint8)
    return shifts[::-1] if bitorder == "big" else shifts


def _lines(a: ArrayLike, axis: int | None) -> tuple[Array, int]:
    """The array with `axis` last, and where that axis came from."""
    x = as_array(a)
    x = flatten(x) if axis is None or x.ndim == 0 else x
    return moveaxis(x, axis or 0, -1), axis or 0


def _with_length(x: Array, length: int) -> Array:
    """Cuts the last axis, or extends it with zeros."""
    missing = max(length - x.shape[-1], 0)
    return pad(x[..., :length], [(0, 0)] * (x.ndim - 1) + [(0, missing)])


def packbits(a: ArrayLike, /, axis: int | None = None, bitorder: _BitOrder = "big") -> Array:
    """A uint8 for every eight elements along an axis, with a bit set for each that is not 0."""
    x, axis = _lines(a, axis)
    if not is_exact(x.dtype):
        raise TypeError(f"packbits takes integers or bool, not {x.dtype}")
    count = -(-x.shape[-1] // 8)
    bits = reshape(_with_length(x != 0, 8 * count), (*x.shape[:-1], count, 8))
    return moveaxis(sum(bits << _shifts(bitorder, x), -1, _dtypes.uint8), -1, axis)


def unpackbits(
    a: ArrayLike, /, axis: int | None = None, count: int | None = None, bitorder: _BitOrder = "big"
) -> Array:
    """The inverse of packbits(). It keeps `count` bits, or drops so many if that is negative."""
    x, axis = _lines(a, axis)
    if x.dtype is not _dtypes.uint8:
        raise TypeError(f"unpackbits takes uint8, not {x.dtype}")
    size = 8 * x.shape[-1]
    length = size if count is None else count if count >= 0 else size + count
    if length < 0:
        raise ValueError(f"cannot drop {size - length} of {size} bits")
    bits = reshape((x[..., None] >> _shifts(bitorder, x)) & 1, (*x.shape[:-1], size))
    return moveaxis(_with_length(bits, length), -1, axis)


@Unary
def bitwise_count(x: ArrayLike, /) -> Array:
    """How many bits of the magnitude are set."""
    x = as_array(x)
    if not is_exact(x.dtype):
        raise TypeError(f"bitwise_count: not defined for {x.dtype}")
    # Neighbouring counts are added: those of single bits, of pairs, of nibbles, and of all bytes.
    counts = cast(abs(x), f"u{x.itemsize}")
    ones = 2 ** (8 * x.itemsize) - 1
    for width in (1, 2, 4):
        mask = ones // (2**width + 1)
        counts = (counts & mask) + ((counts >> width) & mask)
    return cast(counts % 255, _dtypes.uint8)
