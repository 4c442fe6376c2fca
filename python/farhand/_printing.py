"""Arrays as text. Only the elements that NumPy would show are fetched."""

import math
from typing import Any

import numpy as np

from ._axes import along
from ._core import Array
from ._errors import Error
from ._joining import concat
from ._operands import as_array
from ._transfer import fetch
from ._types import ArrayLike

# Very many short axes defeat NumPy's summary.
_MOST_SUMMARIZED = 10_000


def array2string(
    a: ArrayLike,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
    separator: str = " ",
    prefix: str = "",
    **options: Any,
) -> str:
    """The elements as text, with NumPy's options. It fetches only those that it shows."""
    x = as_array(a)
    settings: dict[str, Any] = {**np.get_printoptions()}
    settings |= {name: value for name, value in options.items() if value is not None}
    if x.size > settings["threshold"]:
        edge, options["threshold"] = settings["edgeitems"], 0
        if math.prod(min(size, 2 * edge + 1) for size in x.shape) > _MOST_SUMMARIZED:
            return "..."
        x = _corners(x, edge)
    return np.array2string(
        fetch(x), max_line_width, precision, suppress_small, separator, prefix, **options
    )


def _corners(x: Array, edge: int) -> Array:
    # The longest axis goes first, which keeps the copies small.
    for size, axis in sorted(zip(x.shape, range(x.ndim), strict=True), reverse=True):
        if size > 2 * edge:  # One more stands for all that is left out.
            x = concat(
                [x[along(axis, slice(edge + 1))], x[along(axis, slice(size - edge, None))]],
                axis=axis,
            )
    return x


def as_str(x: Array) -> str:
    return str(fetch(x)) if x.ndim == 0 else array2string(x)


def as_repr(x: Array) -> str:
    """It shows an array's error instead of raising it, as debuggers expect."""
    shows_shape = 0 < x.size <= np.get_printoptions()["threshold"]
    try:
        elements = array2string(x, separator=", ", prefix="Array(")
    except (Error, IndexError, ValueError) as error:
        elements, shows_shape = f"<{type(error).__name__}: {error}>", False
    shape = "" if shows_shape else f", shape={x.shape}"
    return f"Array({elements}{shape}, dtype={x.dtype}, device={x.device.name!r})"
