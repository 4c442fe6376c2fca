"""Python loops over an array's lines or elements. Each step issues ops of its own."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ._axes import one_axis
from ._core import Array
from ._creation import asarray
from ._operands import as_array
from ._types import ArrayLike
from ._views import moveaxis, reshape


def apply_along_axis(
    func1d: Callable[..., ArrayLike], axis: int, arr: ArrayLike, *args: Any, **kwargs: Any
) -> Array:
    """Calls a function on each line along an axis. The axes of its results replace that axis."""
    x = as_array(arr)
    axis = one_axis(axis, x.ndim)
    lines = moveaxis(x, axis, -1)
    outer = lines.shape[:-1]
    if 0 in outer:
        raise ValueError(f"shape {x.shape} has no line along axis {axis}")
    results = [func1d(lines[index], *args, **kwargs) for index in np.ndindex(outer)]
    first = asarray(results[0], device=x.device)
    joined = reshape(asarray(results, first.dtype, device=x.device), outer + first.shape)
    return moveaxis(joined, range(-first.ndim, 0), range(axis, axis + first.ndim))


def ndenumerate(arr: ArrayLike) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each element with its index, in row-major order."""
    x = as_array(arr)
    return ((index, x[index]) for index in np.ndindex(x.shape))
