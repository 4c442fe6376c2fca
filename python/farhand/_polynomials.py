"""Polynomials, as their coefficients from the highest power down."""

import operator

from . import _dtypes
from ._core import Array
from ._creation import cast, ones, zeros_like
from ._dtypes import finfo, result_type
from ._joining import concat
from ._operands import as_array, as_arrays
from ._reductions import cumprod
from ._types import ArrayLike
from ._views import broadcast_to
from .linalg import lstsq, norm


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """A row of `N` powers for each element of a vector."""
    x = as_array(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not shape {x.shape}")
    x, count = cast(x, result_type(x, _dtypes.int64)), x.size if N is None else operator.index(N)
    first = ones((x.size, min(count, 1)), x.dtype, device=x.device)
    powers = cumprod(concat([first, broadcast_to(x[:, None], (x.size, max(count - 1, 0)))], 1), 1)
    return powers if increasing else powers[:, ::-1]


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The polynomial's value at each of `x`."""
    p, x = as_arrays(p, x)
    value = zeros_like(x)
    for coefficient in p:
        value = value * x + coefficient
    return value


def polyfit(x: ArrayLike, y: ArrayLike, deg: int) -> Array:
    """The polynomial of a degree that fits the points with the least squared error."""
    if deg < 0:
        raise ValueError(f"deg must not be negative, but is {deg}")
    x, y = as_arrays(x, y)
    powers = vander(x + 0.0, deg + 1)
    scales = norm(powers, axis=0)  # Equal columns keep the system well conditioned.
    fitted = lstsq(powers / scales, y + 0.0, len(powers) * finfo(powers).eps)[0]
    return (fitted.T / scales).T
