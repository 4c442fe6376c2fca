"""NumPy's `out` and `where` arguments."""

from ._core import Array, apply
from ._creation import cast
from ._dtypes import as_dtype, can_cast, keeps_kind, result_type
from ._operands import as_array
from ._types import ArrayLike, Casting, DTypeLike


def into(out: Array | tuple[Array] | None, result: Array, where: ArrayLike = True) -> Array:
    """`result`, or `out` once that holds it. Where `where` is false, `out` stays as it was."""
    if out is None:
        return result if where is True else apply("where", where, result, False)
    [target] = out if isinstance(out, tuple) else [out]
    if not isinstance(target, Array):
        raise TypeError(f"out must be a Farhand array, not {type(target).__name__}")
    if not keeps_kind(result.dtype, target.dtype):
        raise TypeError(f"cannot write a {result.dtype} result into an out of {target.dtype}")
    result = cast(result, target.dtype)
    target[...] = result if where is True else apply("where", where, result, target)
    return target


def exactly_into(out: Array | None, result: Array) -> Array:
    """For functions whose result does not broadcast to `out`."""
    if isinstance(out, Array) and out.shape != result.shape:
        raise ValueError(f"out has shape {out.shape}, but the result has shape {result.shape}")
    return into(out, result)


def cast_by_rule(x: Array, dtype: DTypeLike, casting: Casting) -> Array:
    """cast(), but TypeError if NumPy's `casting` rule forbids it."""
    if not can_cast(x, dtype, casting):
        raise TypeError(f"the rule {casting!r} forbids a cast from {x.dtype} to {as_dtype(dtype)}")
    return cast(x, dtype)


def accumulating(x: ArrayLike, dtype: DTypeLike | None, out: Array | None) -> Array:
    """`x` in the dtype of a reduction, which without a `dtype` is wide enough for `out`."""
    if dtype is not None or not isinstance(out, Array):
        return cast(x, dtype)
    x = as_array(x)
    return cast(x, result_type(x, out))
