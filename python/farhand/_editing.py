"""NumPy's functions that pick, insert or overwrite some of an array's elements."""

from collections.abc import Callable, Sequence
from typing import Any

from . import _dtypes
from ._axes import along, one_axis
from ._core import Array
from ._creation import array, asarray, cast, positions, zeros_like
from ._dtypes import is_exact
from ._elementwise import truth
from ._flat import Flat, resize
from ._indexing import take, take_along_axis
from ._indices import within
from ._joining import concat, stack
from ._operands import as_array, promoted
from ._out import cast_by_rule, exactly_into, into
from ._reductions import any, cumsum
from ._searching import argmax, argsort, flatnonzero, where
from ._types import ArrayLike, Casting, IndexMode
from ._views import broadcast_arrays, broadcast_to, flatten, moveaxis, ndim, reshape


def _places(obj: ArrayLike | slice, size: int, x: Array) -> Array:
    """Where insert() puts its values, counted from the start."""
    if isinstance(obj, slice):
        return positions(size, x.device)[obj]
    places = asarray(obj, device=x.device)
    if places.ndim > 1:
        raise ValueError(f"the indices must be one number or a vector, not shape {places.shape}")
    if places.dtype is _dtypes.bool:
        return flatnonzero(places)
    if places.size > 0 and not is_exact(places.dtype):
        raise TypeError(f"indices must be integers, not {places.dtype}")
    places = cast(places, _dtypes.int64)
    if any((places < -size) | (places > size)):
        raise IndexError(f"an index is out of bounds for an axis of size {size}")
    return where(places < 0, places + size, places)


def insert(
    arr: ArrayLike, obj: ArrayLike | slice, values: ArrayLike, axis: int | None = None
) -> Array:
    """A copy with `values` before these indices. Unless `obj` is an int, it waits to check them."""
    x = flatten(arr) if axis is None else as_array(arr)
    axis = one_axis(axis or 0, x.ndim)
    size, outer, inner = x.shape[axis], x.shape[:axis], x.shape[axis + 1 :]
    new = array(values, x.dtype, copy=None, ndmin=x.ndim, device=x.device)
    if not isinstance(obj, slice) and ndim(obj) == 0:
        new = moveaxis(new, 0, axis)  # The values are then whole slices, one after another.
    if type(obj) is int and -size <= obj <= size:
        new = broadcast_to(new, (*outer, new.shape[axis], *inner))
        return concat([x[along(axis, slice(obj))], new, x[along(axis, slice(obj, None))]], axis)
    places = flatten(_places(obj, size, x))
    count = new.shape[axis] if places.size == 1 else places.size
    # A stable sort puts each new slice before the old one that has the same index.
    order = argsort(concat([broadcast_to(places, count), positions(size, x.device)]))
    return take(concat([broadcast_to(new, (*outer, count, *inner)), x], axis), order, axis)


def trim_zeros(filt: ArrayLike, trim: str = "fb") -> Array:
    """A view of a vector without the zeros at its front and back. It waits to find them."""
    x, trim = as_array(filt), trim.lower()
    if x.ndim != 1 or trim not in ("f", "b", "fb", "bf"):
        raise ValueError(f'trim_zeros takes a vector and "f", "b" or "fb", not {x.shape}, {trim!r}')
    kept = x != 0
    if not any(kept):
        return x[:0]
    return x[
        int(argmax(kept)) if "f" in trim else 0 : x.size - int(argmax(kept[::-1]))
        if "b" in trim
        else None
    ]


def compress(
    condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None
) -> Array:
    """The slices along an axis for which a vector is true. It waits for their count."""
    if ndim(condition) != 1:
        raise ValueError("the condition must be a vector")
    return exactly_into(out, take(a, flatnonzero(condition), axis))


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """compress() of the two, flattened."""
    return compress(flatten(condition), arr)


def choose(
    a: ArrayLike,
    choices: Sequence[ArrayLike] | Array,
    out: Array | None = None,
    mode: IndexMode = "raise",
) -> Array:
    """Each element comes from the choice that `a` names. The mode "raise" waits to check `a`."""
    index, *options = broadcast_arrays(within(a, len(choices), mode), *promoted(*choices))
    return exactly_into(out, take_along_axis(stack(options), index[None], 0)[0])


def piecewise(
    x: ArrayLike,
    condlist: Any,
    funclist: Sequence[Callable[..., ArrayLike] | ArrayLike],
    *args: Any,
    **kw: Any,
) -> Array:
    """Applies each function, or constant, where its condition holds. A spare one takes the rest.

    A function gets only its own elements, so this waits for their count.
    """
    x = as_array(x)
    masks = asarray(condlist, _dtypes.bool, device=x.device)
    masks = masks[None] if masks.ndim == x.ndim else masks
    if len(funclist) == len(masks) + 1:
        masks = concat([masks, ~any(masks, 0, keepdims=True)])
    if len(funclist) != len(masks):
        raise ValueError(f"{len(masks)} conditions need as many functions, or one more")
    result = zeros_like(x)
    for mask, piece in zip(masks, funclist, strict=True):
        if not callable(piece):
            result[mask] = piece
        elif (chosen := x[mask]).size > 0:
            result[mask] = piece(chosen, *args, **kw)
    return result


# ---- These write in place ----


def _target(x: object) -> Array:
    if not isinstance(x, Array):
        raise TypeError(f"the array to write must be a Farhand array, not {type(x).__name__}")
    return x


def copyto(
    dst: Array, src: ArrayLike, casting: Casting = "same_kind", where: ArrayLike = True
) -> None:
    """dst[...] = src, only where `where` is true."""
    dtype = _target(dst).dtype
    source = promoted(dst, src)[1] if type(src) in (int, float, complex) else as_array(src)
    into(dst, cast_by_rule(source, dtype, casting), where)


def _mask_for(x: Array, mask: ArrayLike) -> Array:
    return reshape(asarray(truth(mask), device=x.device), x.shape)


def putmask(a: Array, /, mask: ArrayLike, values: ArrayLike) -> None:
    """Where `mask` is true, writes the element of resize(values, a.shape) at the same place."""
    chosen, new = _mask_for(_target(a), mask), asarray(values, a.dtype, device=a.device)
    if new.size > 0:
        into(a, resize(new, a.shape), chosen)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Writes `vals` in turn, over and over, where `mask` is true."""
    chosen, new = (
        _mask_for(_target(arr), mask),
        flatten(asarray(vals, arr.dtype, device=arr.device)),
    )
    if new.size > 0:
        into(arr, reshape(new[(cumsum(chosen) - 1) % new.size], arr.shape), chosen)
    elif any(chosen):
        raise ValueError("there are no values to place")


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: IndexMode = "raise") -> None:
    """a.flat[ind] = v."""
    Flat(_target(a))[ind if mode == "raise" else within(ind, a.size, mode)] = v
