"""Orders by several keys. That is how complex numbers sort: by real part, then imaginary."""

import math
from collections.abc import Sequence

from ._core import Array, apply
from ._dtypes import is_complex
from ._indexing import take_along_axis
from ._views import expand_dims, merge_axes_last


def sort_keys(x: Array) -> list[Array]:
    """Real arrays that order an array, the most important last. NaN in either part is largest."""
    if not is_complex(x):
        return [x]
    return [apply("imag", x), apply("where", apply("isnan", x), math.nan, apply("real", x))]


def order_by(keys: Sequence[Array], axis: int = 0, descending: bool = False) -> Array:
    """The indices that sort by the last key, and among equals by the earlier ones."""
    order = apply("argsort", keys[0], axis=axis, descending=descending)
    for key in keys[1:]:
        ranks = apply(
            "argsort", take_along_axis(key, order, axis), axis=axis, descending=descending
        )
        order = take_along_axis(order, ranks, axis)
    return order


def complex_extreme(op: str, x: Array, axes: Sequence[int], keepdims: bool) -> Array:
    """What the op "max", "min", "argmax" or "argmin" would give if it took complex numbers."""
    lines = merge_axes_last(x, axes)
    if lines.shape[-1] == 0:
        raise ValueError(f"{op}: there is no element along axes {axes} of shape {x.shape}")
    result = order_by(sort_keys(lines if op.endswith("max") else -lines), -1, True)[..., :1]
    if not op.startswith("arg"):
        result = take_along_axis(lines, result, -1)
    return expand_dims(result[..., 0], axes if keepdims else ())[()]
