"""Arrays as text. Only the elements that NumPy would show are fetched."""

import math

import numpy as np

from ._axes import along
from ._core import Array
from ._errors import Error
from ._joining import concat
from ._transfer import fetch

# Very many short axes defeat NumPy's summary.
_MOST_SUMMARIZED = 10_000


def _elements(x: Array, separator: str, prefix: str) -> str:
    options = np.get_printoptions()
    if x.size <= options["threshold"]:
        return np.array2string(fetch(x), separator=separator, prefix=prefix)
    edge = options["edgeitems"]
    if math.prod(min(size, 2 * edge + 1) for size in x.shape) > _MOST_SUMMARIZED:
        return "..."
    # The longest axis goes first, which keeps the copies small.
    for size, axis in sorted(zip(x.shape, range(x.ndim), strict=True), reverse=True):
        if size > 2 * edge:  # One more stands for all that is left out.
            x = concat(
                [x[along(axis, slice(edge + 1))], x[along(axis, slice(size - edge, None))]],
                axis=axis,
            )
    return np.array2string(fetch(x), separator=separator, prefix=prefix, threshold=0)


def as_str(x: Array) -> str:
    return str(fetch(x)) if x.ndim == 0 else _elements(x, " ", "")


def as_repr(x: Array) -> str:
    """It shows an array's error instead of raising it, as debuggers expect."""
    shows_shape = 0 < x.size <= np.get_printoptions()["threshold"]
    try:
        elements = _elements(x, ", ", "Array(")
    except (Error, IndexError, ValueError) as error:
        elements, shows_shape = f"<{type(error).__name__}: {error}>", False
    shape = "" if shows_shape else f", shape={x.shape}"
    return f"Array({elements}{shape}, dtype={x.dtype}, device={x.device.name!r})"
