"""Finds the elements that a mask chooses: those where it is not zero. Each function waits."""

from . import _core, _dtypes
from ._core import Array, apply
from ._creation import cast, count_to
from ._views import flatten


def count_chosen(mask: Array) -> int:
    # A bool mask may be on an older worker than the array that it subscripts.
    counts = _core.has_op(mask.device, "_count_nonzero")
    return int(apply("_count_nonzero" if counts else "sum", mask))


def chosen_positions(mask: Array) -> Array:
    """In the flattened mask."""
    if _core.has_op(mask.device, "_nonzero"):
        return apply("_nonzero", mask, count=count_chosen(mask))
    seen = apply("cumulative_sum", flatten(cast(mask, _dtypes.bool)), axis=0)
    return apply("searchsorted", seen, count_to(int(seen[-1]) if mask.size else 0, mask.device))


def chosen_indices(mask: Array) -> tuple[Array, ...]:
    """Along each axis."""
    first, later = chosen_positions(mask), []
    for size in mask.shape[:0:-1]:
        later.append(first % size)
        first //= size
    return (_core.copy(first), *reversed(later))
