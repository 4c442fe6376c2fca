"""NumPy's functions that stack, split and pad arrays."""

import itertools
import operator
from collections.abc import Callable, Iterable

import numpy as np

from . import _core, _reductions
from ._axes import along, as_ints, one_axis
from ._core import Array, apply
from ._creation import cast, full, positions
from ._elementwise import clip, minimum
from ._inputs import as_numpy
from ._joining import concat
from ._operands import as_array, as_arrays
from ._types import ArrayLike, Casting, DTypeLike, Ints
from ._views import broadcast_to


def _vector(x: ArrayLike) -> Array:
    x = as_array(x)
    return x if x.ndim > 0 else x[None]


def _matrix(x: ArrayLike) -> Array:
    x = _vector(x)
    return x if x.ndim > 1 else x[None]


def _volume(x: ArrayLike) -> Array:
    x = _matrix(x)
    return x if x.ndim > 2 else x[..., None]


def _each(
    convert: Callable[[ArrayLike], Array], arrays: tuple[ArrayLike, ...]
) -> Array | tuple[Array, ...]:
    return convert(arrays[0]) if len(arrays) == 1 else tuple(map(convert, arrays))


def atleast_1d(*arrays: ArrayLike) -> Array | tuple[Array, ...]:
    """Views with one axis or more."""
    return _each(_vector, arrays)


def atleast_2d(*arrays: ArrayLike) -> Array | tuple[Array, ...]:
    """Views with two axes or more. A vector becomes a row."""
    return _each(_matrix, arrays)


def atleast_3d(*arrays: ArrayLike) -> Array | tuple[Array, ...]:
    """Views with three axes or more. A matrix gets a last axis."""
    return _each(_volume, arrays)


def vstack(
    arrays: Iterable[ArrayLike],
    /,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Joins along the first axis, with vectors as rows."""
    return concat(map(_matrix, as_arrays(*arrays)), dtype=dtype, casting=casting)


def hstack(
    arrays: Iterable[ArrayLike],
    /,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Joins along the second axis, or vectors end to end."""
    parts = list(map(_vector, as_arrays(*arrays)))
    return concat(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype, casting=casting)


def dstack(arrays: Iterable[ArrayLike], /) -> Array:
    """Joins along the third axis."""
    return concat(map(_volume, as_arrays(*arrays)), 2)


def column_stack(arrays: Iterable[ArrayLike], /) -> Array:
    """Joins along the second axis, with vectors as columns."""
    return concat([x if x.ndim > 1 else x[:, None] for x in map(_vector, as_arrays(*arrays))], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A new array with `values` after `arr`. With no axis, both are flattened."""
    return concat(as_arrays(arr, values), axis)


def array_split(ary: ArrayLike, indices_or_sections: Ints, axis: int = 0) -> list[Array]:
    """Views of the parts between these indices, or of so many parts of nearly equal size."""
    x = as_array(ary)
    axis = one_axis(axis, x.ndim)
    cuts = as_ints(indices_or_sections)
    if np.ndim(indices_or_sections) == 0:
        [count] = cuts
        if count <= 0:
            raise ValueError(f"cannot split into {count} sections")
        size, longer = divmod(x.shape[axis], count)
        cuts = tuple(part * size + min(part, longer) for part in range(1, count))
    return [x[along(axis, slice(*ends))] for ends in itertools.pairwise((0, *cuts, None))]


def split(ary: ArrayLike, indices_or_sections: Ints, axis: int = 0) -> list[Array]:
    """Like array_split(), but a count of sections must divide the axis."""
    x = as_array(ary)
    parts = array_split(x, indices_or_sections, axis)
    if np.ndim(indices_or_sections) == 0 and x.shape[axis] % len(parts):
        raise ValueError(f"{x.shape[axis]} elements do not split into {len(parts)} equal parts")
    return parts


def _split_along(x: ArrayLike, indices_or_sections: Ints, axis: int, ndim: int) -> list[Array]:
    x = as_array(x)
    if x.ndim < ndim:
        raise ValueError(f"this split needs {ndim} axes or more, not shape {x.shape}")
    return split(x, indices_or_sections, min(axis, x.ndim - 1))


def vsplit(ary: ArrayLike, indices_or_sections: Ints) -> list[Array]:
    """split() along the first axis."""
    return _split_along(ary, indices_or_sections, 0, 2)


def hsplit(ary: ArrayLike, indices_or_sections: Ints) -> list[Array]:
    """split() along the second axis, or along a vector."""
    return _split_along(ary, indices_or_sections, 1, 1)


def dsplit(ary: ArrayLike, indices_or_sections: Ints) -> list[Array]:
    """split() along the third axis."""
    return _split_along(ary, indices_or_sections, 2, 3)


def _mirrored(places: Array, period: int, turn: int) -> Array:
    phases = places % max(period, 1)
    return minimum(phases, turn - phases)


# For each mode, the elements that lie at some places along an axis of some size.
_SOURCES: dict[str, Callable[[Array, int], Array]] = {
    "edge": lambda places, size: clip(places, 0, size - 1),
    "wrap": operator.mod,
    "reflect": lambda places, size: _mirrored(places, 2 * size - 2, 2 * size - 2),
    "symmetric": lambda places, size: _mirrored(places, 2 * size, 2 * size - 1),
}
_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": _reductions.max,
    "minimum": _reductions.min,
    "mean": _reductions.mean,
}
_MODES = ("constant", *_SOURCES, *_STATISTICS)


def pad(
    array: ArrayLike, pad_width: ArrayLike, mode: str = "constant", constant_values: ArrayLike = 0
) -> Array:
    """Adds elements before and after each axis.

    The modes are "constant", "edge", "wrap", "reflect", "symmetric", "maximum", "minimum"
    and "mean".
    """
    x, widths = _core.copy(as_array(array)), as_numpy(pad_width)
    if mode not in _MODES:
        raise ValueError(f"pad has no mode {mode!r}, only {', '.join(_MODES)}")
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad_width must hold integers, not {widths.dtype}")
    if (widths < 0).any():
        raise ValueError("pad_width must not be negative")
    values = np.broadcast_to(as_numpy(constant_values, x.dtype), (x.ndim, 2)).tolist()
    for axis, (before, after) in enumerate(np.broadcast_to(widths, (x.ndim, 2)).tolist()):
        if before == after == 0:
            continue
        size, outer, inner = x.shape[axis], x.shape[:axis], x.shape[axis + 1 :]
        if mode == "constant":
            head, tail = (
                full((*outer, width, *inner), value, x.dtype, device=x.device)
                for width, value in zip((before, after), values[axis], strict=True)
            )
            x = concat([head, x, tail], axis)
        elif size == 0:
            raise ValueError(f"axis {axis} is empty, so only constants can pad it")
        elif mode in _STATISTICS:
            edge = _STATISTICS[mode](x, axis, keepdims=True)
            edge = cast(apply("round", edge) if x.dtype.kind in "iu" else edge, x.dtype)
            head, tail = (broadcast_to(edge, (*outer, n, *inner)) for n in (before, after))
            x = concat([head, x, tail], axis)
        else:
            places = positions(before + size + after, x.device) - before
            x = apply("gather", x, _SOURCES[mode](places, size), axis=axis)
    return x
