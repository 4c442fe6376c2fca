"""Functions that join and repeat arrays."""

import operator
from collections.abc import Iterable

from . import _core
from ._axes import along, as_ints, one_axis
from ._blockwise import block_size, finished
from ._core import Array, apply
from ._creation import asarray, cast, empty, positions
from ._dtypes import int64, is_exact, result_type
from ._operands import as_array, as_arrays
from ._out import cast_by_rule, exactly_into
from ._transfer import fetch
from ._types import ArrayLike, Casting, DTypeLike, Ints
from ._views import broadcast_to, expand_dims, flatten, reshape


def concat(
    arrays: Iterable[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Joins arrays along an axis, or with None after flattening them."""
    if dtype is not None and out is not None:
        raise TypeError("give either out or dtype, not both")
    if dtype is not None or isinstance(out, Array) or casting != "same_kind":
        parts = as_arrays(*arrays)
        if dtype is None:
            dtype = result_type(*parts) if out is None else out.dtype
        arrays = [cast_by_rule(part, dtype, casting) for part in parts]
    if axis is None:
        return exactly_into(out, apply("concat", *map(flatten, arrays)))
    return exactly_into(out, apply("concat", *arrays, axis=operator.index(axis)))


def stack(
    arrays: Iterable[ArrayLike],
    /,
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike | None = None,
    casting: Casting = "same_kind",
) -> Array:
    """Joins arrays of one shape along a new axis."""
    parts = [expand_dims(x, operator.index(axis)) for x in arrays]
    return concat(parts, axis, out, dtype=dtype, casting=casting)


def roll(x: ArrayLike, /, shift: Ints, axis: Ints | None = None) -> Array:
    """Shifts elements along axes, or in row-major order; those that fall off come round."""
    x = as_array(x)
    if axis is None:
        return reshape(roll(flatten(x), shift, axis=0), x.shape)
    shifts, axes = as_ints(shift), [one_axis(each, x.ndim) for each in as_ints(axis)]
    shifts *= len(axes) if len(shifts) == 1 else 1
    axes *= len(shifts) if len(axes) == 1 else 1
    for by, each in zip(shifts, axes, strict=True):
        cut = -by % max(x.shape[each], 1)
        x = concat([x[along(each, slice(cut, None))], x[along(each, slice(cut))]], axis=each)
    return _core.copy(x)


def _stretch(x: Array, axis: int, count: int, *, whole: bool) -> Array:
    """Repeats an axis as a whole, or each of its elements."""
    shape, place = list(x.shape), axis if whole else axis + 1
    repeated = broadcast_to(expand_dims(x, place), [*shape[:place], count, *shape[place:]])
    shape[axis] *= count
    return reshape(repeated, shape, copy=True)


def tile(x: ArrayLike, /, reps: Ints) -> Array:
    """Repeats an array along each of its last axes."""
    x, counts = as_array(x), as_ints(reps)
    x = _core.copy(x[(None,) * (len(counts) - x.ndim) + (...,)])
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        if count != 1:
            x = _stretch(x, axis, count, whole=True)
    return x


def repeat(x: ArrayLike, /, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Repeats each element along an axis. With an array of counts, it waits for their sum."""
    x = flatten(x) if axis is None else as_array(x)
    axis = one_axis(axis or 0, x.ndim)
    if isinstance(repeats, int):
        return _stretch(x, axis, repeats, whole=False)
    counts = asarray(repeats, device=x.device)
    if counts.size > 0 and not is_exact(counts.dtype):
        raise TypeError(f"repeats must be integers, not {counts.dtype}")
    return _repeat_each(x, broadcast_to(cast(counts, int64), x.shape[axis]), axis)


def _repeat_each(x: Array, counts: Array, axis: int) -> Array:
    """In blocks of both the input and the result, since it needs an index for each of theirs."""
    if counts.size == 0:
        return _core.copy(x)
    step = block_size(counts.size)
    parts = [slice(start, start + step) for start in range(0, counts.size, step)]
    sums = [apply("sum", counts[part]) for part in parts]
    least, *sizes = fetch(stack([apply("min", counts), *sums])).tolist()
    if least < 0:
        raise ValueError("repeats must not be negative")
    result = empty((*x.shape[:axis], sum(sizes), *x.shape[axis + 1 :]), x.dtype, device=x.device)
    slice_size = max(x.size // counts.size, 1)
    done, step = 0, max(block_size(result.size) // slice_size, 1)
    for part, size in zip(parts, sizes, strict=True):
        ends = apply("cumulative_sum", counts[part], axis=0)
        for start in range(0, size, step):
            count = min(step, size - start)
            sources = apply("searchsorted", ends, positions(count, x.device) + start, right=True)
            place = along(axis, slice(done, done + count))
            result[place] = apply("gather", x[along(axis, part)], sources, axis=axis)
            done += count
    return finished(result)
