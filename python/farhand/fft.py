"""Discrete Fourier transforms: the standard's extension, with NumPy's arguments.

`n` or `s` gives the lengths to which the input is first cut, or padded with zeros. `norm` says
which direction divides by the length: "backward", the default, or "forward"; with "ortho", both
divide by its square root.
"""

import math
import operator
from collections.abc import Sequence
from typing import Literal, TypeAlias

from ._axes import along, as_ints, one_axis
from ._core import Array, apply
from ._creation import cast, positions, zeros
from ._dtypes import as_dtype, float16, float64, is_complex
from ._joining import concat, roll
from ._operands import as_array
from ._out import exactly_into
from ._session import as_device
from ._types import ArrayLike, DeviceLike, DTypeLike, Ints

__all__ = [
    "fft",
    "fft2",
    "fftfreq",
    "fftn",
    "fftshift",
    "hfft",
    "ifft",
    "ifft2",
    "ifftn",
    "ifftshift",
    "ihfft",
    "irfft",
    "irfft2",
    "irfftn",
    "rfft",
    "rfft2",
    "rfftfreq",
    "rfftn",
]

_Norm: TypeAlias = Literal["backward", "ortho", "forward"] | None


def _scale(n: int, norm: _Norm, inverse: bool) -> float:
    if norm not in (None, "backward", "ortho", "forward"):
        raise ValueError(f'norm must be "backward", "ortho" or "forward", not {norm!r}')
    if norm == "ortho":
        return 1 / math.sqrt(n)
    return 1 / n if inverse != (norm == "forward") else 1.0


def _points(n: int | None, default: int) -> int:
    n = default if n is None else operator.index(n)
    if n < 1:
        raise ValueError(f"a transform needs at least 1 point, not {n}")
    return n


def _resized(x: Array, axis: int, length: int) -> Array:
    missing = length - x.shape[axis]
    if missing <= 0:
        return x if missing == 0 else x[along(axis, slice(length))]
    shape = (*x.shape[:axis], missing, *x.shape[axis + 1 :])
    return concat([x, zeros(shape, x.dtype, device=x.device)], axis=axis)


def _complex(x: Array, n: int | None, axis: int, norm: _Norm, *, inverse: bool) -> Array:
    axis = one_axis(axis, x.ndim)
    n = _points(n, x.shape[axis])
    scale = _scale(n, norm, inverse)
    return apply("fft", _resized(x, axis, n), axis=axis, inverse=inverse, scale=scale)


def _from_real(x: Array, n: int | None, axis: int, norm: _Norm, *, inverse: bool) -> Array:
    axis = one_axis(axis, x.ndim)
    n = _points(n, x.shape[axis])
    half = apply("rfft", _resized(x, axis, n), axis=axis, scale=_scale(n, norm, inverse))
    return apply("conj", half) if inverse else half


def _to_real(x: Array, n: int | None, axis: int, norm: _Norm, *, inverse: bool) -> Array:
    axis = one_axis(axis, x.ndim)
    n = _points(n, 2 * (x.shape[axis] - 1))
    half = _resized(x, axis, n // 2 + 1)
    if is_complex(x) and not inverse:
        half = apply("conj", half)
    signal = apply("irfft", half, axis=axis, n=n, scale=_scale(n, norm, inverse))
    return cast(signal, float16) if x.dtype == float16 else signal


def _steps(
    x: Array, s: Sequence[int] | None, axes: Sequence[int] | None
) -> list[tuple[int | None, int]]:
    """The length and the axis of each transform. A length of -1 is that of the input."""
    if axes is None:
        axes = range(-(x.ndim if s is None else len(s)), 0)
    axes = [one_axis(axis, x.ndim) for axis in axes]
    if s is None:
        return [(None, axis) for axis in axes]
    if len(s) != len(axes):
        raise ValueError(f"s has {len(s)} lengths, but there are {len(axes)} axes")
    return [(x.shape[axis] if n == -1 else n, axis) for n, axis in zip(s, axes, strict=True)]


def _each(x: Array, steps: list[tuple[int | None, int]], norm: _Norm, *, inverse: bool) -> Array:
    for n, axis in steps:
        x = _complex(x, n, axis, norm, inverse=inverse)
    return x


def fft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Array | None = None
) -> Array:
    """The transform along one axis."""
    return exactly_into(out, _complex(as_array(a), n, axis, norm, inverse=False))


def ifft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Array | None = None
) -> Array:
    """The inverse of fft()."""
    return exactly_into(out, _complex(as_array(a), n, axis, norm, inverse=True))


def rfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Array | None = None
) -> Array:
    """The n // 2 + 1 terms of fft() whose frequencies are not negative, for real input."""
    return exactly_into(out, _from_real(as_array(a), n, axis, norm, inverse=False))


def irfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Array | None = None
) -> Array:
    """The inverse of rfft(). `n` is the length of the result, by default an even one."""
    return exactly_into(out, _to_real(as_array(a), n, axis, norm, inverse=True))


def hfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Array | None = None
) -> Array:
    """The real transform of a signal with Hermitian symmetry, given its first half."""
    return exactly_into(out, _to_real(as_array(a), n, axis, norm, inverse=False))


def ihfft(
    a: ArrayLike, n: int | None = None, axis: int = -1, norm: _Norm = None, out: Array | None = None
) -> Array:
    """The inverse of hfft()."""
    return exactly_into(out, _from_real(as_array(a), n, axis, norm, inverse=True))


def fftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """The transform along several axes, by default all."""
    x = as_array(a)
    return exactly_into(out, _each(x, _steps(x, s, axes)[::-1], norm, inverse=False))


def ifftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of fftn()."""
    x = as_array(a)
    return exactly_into(out, _each(x, _steps(x, s, axes)[::-1], norm, inverse=True))


def rfftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """rfft() along the last of the axes, and then fft() along the others."""
    x = as_array(a)
    steps = _steps(x, s, axes)
    half = _from_real(x, *steps[-1], norm, inverse=False)
    return exactly_into(out, _each(half, steps[-2::-1], norm, inverse=False))


def irfftn(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = None,
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """The inverse of rfftn(). `s` has the lengths of the result."""
    x = as_array(a)
    steps = _steps(x, s, axes)
    half = _each(x, steps[:-1], norm, inverse=True)
    return exactly_into(out, _to_real(half, *steps[-1], norm, inverse=True))


def fft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """Like fftn(), by default along the last two axes."""
    return fftn(a, s, axes, norm, out)


def ifft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """Like ifftn(), by default along the last two axes."""
    return ifftn(a, s, axes, norm, out)


def rfft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """Like rfftn(), by default along the last two axes."""
    return rfftn(a, s, axes, norm, out)


def irfft2(
    a: ArrayLike,
    s: Sequence[int] | None = None,
    axes: Sequence[int] | None = (-2, -1),
    norm: _Norm = None,
    out: Array | None = None,
) -> Array:
    """Like irfftn(), by default along the last two axes."""
    return irfftn(a, s, axes, norm, out)


def _frequencies(cycles: Array, n: int, d: float, dtype: DTypeLike | None) -> Array:
    dtype = float64 if dtype is None else as_dtype(dtype)
    if dtype.kind in "biuc":
        raise TypeError(f"dtype must be a real floating-point one, not {dtype}")
    return cast(cycles * (1.0 / (n * d)), dtype)


def _window_length(n: int) -> int:
    if not hasattr(n, "__index__"):
        raise ValueError(f"n must be an integer, not {n!r}")
    if n < 0:
        raise ValueError(f"n must not be negative, but is {n}")
    return operator.index(n)


def fftfreq(
    n: int, d: float = 1.0, device: DeviceLike | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The frequency of each term of fft(), for `n` samples that are `d` apart."""
    n = _window_length(n)
    return _frequencies(ifftshift(positions(n, as_device(device)) - n // 2), n, d, dtype)


def rfftfreq(
    n: int, d: float = 1.0, device: DeviceLike | None = None, *, dtype: DTypeLike | None = None
) -> Array:
    """The frequency of each term of rfft(), for `n` samples that are `d` apart."""
    n = _window_length(n)
    return _frequencies(positions(n // 2 + 1, as_device(device)), n, d, dtype)


def _rolled_by_half(x: Array, axes: Ints | None, sign: int) -> Array:
    chosen = range(x.ndim) if axes is None else [one_axis(axis, x.ndim) for axis in as_ints(axes)]
    return roll(x, tuple(sign * (x.shape[axis] // 2) for axis in chosen), axis=tuple(chosen))


def fftshift(x: ArrayLike, axes: Ints | None = None) -> Array:
    """Moves the term of frequency 0 to the middle of the axes, by default all."""
    return _rolled_by_half(as_array(x), axes, 1)


def ifftshift(x: ArrayLike, axes: Ints | None = None) -> Array:
    """The inverse of fftshift()."""
    return _rolled_by_half(as_array(x), axes, -1)
