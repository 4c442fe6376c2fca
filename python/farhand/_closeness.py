"""Compares whole arrays."""

from ._core import Array
from ._creation import cast
from ._dtypes import result_type
from ._elementwise import abs, isfinite, isnan
from ._operands import as_arrays
from ._reductions import all
from ._types import ArrayLike
from ._views import broadcast_shapes


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether abs(a - b) <= atol + rtol * abs(b), or the two are the same infinity."""
    x, y = as_arrays(a, b)
    y = cast(y, result_type(x, b, 1.0) if isinstance(b, int | float) else result_type(y, 1.0))
    close = (abs(x - y) <= atol + rtol * abs(y)) & isfinite(y) | (x == y)
    return close | isnan(x) & isnan(y) if equal_nan else close


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether isclose() holds everywhere. It waits for the answer."""
    return bool(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and the elements are equal. It waits for the answer."""
    x, y = as_arrays(a1, a2)
    if x.shape != y.shape:
        return False
    return bool(all((x == y) | (x != x) & (y != y) if equal_nan else x == y))


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether the two broadcast together and are then equal. It waits for the answer."""
    x, y = as_arrays(a1, a2)
    try:
        broadcast_shapes(x.shape, y.shape)
    except ValueError:
        return False
    return bool(all(x == y))
