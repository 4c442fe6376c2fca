"""Turns callers' data into NumPy arrays, and refuses data that means more than its numbers.

np.asarray() silently drops a mask or a unit, so every input goes through this module instead.
Other libraries' types are recognised by their attributes, so that none has to be imported.
"""

import math
from collections import UserList, deque
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._dtypes import ALL, is_exact
from ._types import DType

# Objects of exactly these types are nothing but numbers. The commonest come first.
HOST_TYPES = (np.ndarray, float, int, bool, complex, range, *(each.type for each in ALL))
_PLAIN = (*HOST_TYPES, _core.Array)
_NO_UNIT = ("", "dimensionless")


def as_numpy(obj: object, dtype: DType | None = None) -> npt.NDArray[Any]:
    """Like np.asarray(), but raises TypeError rather than drop part of what `obj` means."""
    if _core.holds_only(obj, _PLAIN):
        return np.asarray(obj, dtype=dtype)
    refuse_extra_meaning(obj, dtype)
    # A wrapper, such as a variable in a netCDF file, shows its mask only once it is converted.
    converted = np.asanyarray(obj, dtype=dtype)
    if converted is not obj:
        refuse_extra_meaning(converted, dtype)
    return np.asarray(converted)


def refuse_extra_meaning(obj: object, dtype: DType | None = None) -> None:
    """Raises TypeError if `obj`, or anything in it, has masked elements, nulls or a unit.

    Nulls pass if `dtype` is a floating-point one, since their libraries turn them into NaN.
    """
    if _core.holds_only(obj, _PLAIN):
        return
    name = type(obj).__name__
    if isinstance(obj, list | tuple | deque | UserList):
        for item in obj:
            refuse_extra_meaning(item, dtype)
    elif hasattr(type(obj), "variable"):  # An xarray.DataArray, which may wrap a quantity.
        refuse_extra_meaning(_attribute(obj, "data"), dtype)
    elif _has_masked_elements(obj):
        raise TypeError(
            f"this {name} has masked elements, and a Farhand array has no mask; "
            "replace them with filled(), or leave them out"
        )
    elif unit := _unit_of(obj):
        raise TypeError(
            f"this {name} has the unit {unit!r}, and a Farhand array has none; "
            "pass its plain numbers, in the unit that you mean"
        )
    elif (dtype is None or is_exact(dtype)) and _has_nulls(obj):
        raise TypeError(
            f"this {name} has missing values, and a Farhand array has none; fill or drop them, "
            "or give asarray() a floating-point dtype to turn them into NaN"
        )


def refuse_own_arithmetic(obj: object) -> None:
    """Raises TypeError for a subclass of ndarray whose ufuncs may compute something else.

    Types with a mask or a unit pass, since refuse_extra_meaning() judges each of their values.
    """
    if (
        isinstance(obj, np.ndarray)
        and type(obj).__array_ufunc__ is not np.ndarray.__array_ufunc__
        and all(_attribute(obj, name) is None for name in ("mask", "unit", "units"))
    ):
        raise TypeError(
            f"{type(obj).__name__} defines its own arithmetic, which Farhand cannot follow; "
            "to use it as plain numbers, convert it with asarray() first"
        )


def _attribute(obj: object, name: str) -> Any:
    """None if it is absent. It skips __getattr__, through which tables offer their columns."""
    declared = hasattr(type(obj), name) or name in getattr(obj, "__dict__", ())
    return getattr(obj, name, None) if declared else None


def _has_masked_elements(obj: object) -> bool:
    mask = _attribute(obj, "mask")
    return isinstance(mask, np.ndarray | np.bool) and bool(mask.any())


def _unit_of(obj: object) -> str | None:
    for name in ("unit", "units"):
        unit = _attribute(obj, name)
        # Outside an ndarray, a string is only a label, such as the "ns" of a pandas index.
        is_label = isinstance(unit, str) and not isinstance(obj, np.ndarray)
        if unit is not None and not is_label and str(unit) not in _NO_UNIT:
            return str(unit)
    return None


def _has_nulls(obj: Any) -> bool:
    """Whether a column or table has missing values other than NaN."""
    kind = type(obj)
    if hasattr(kind, "null_count"):  # An Arrow column, or a Polars column or table.
        return bool(
            np.asarray(obj.null_count() if callable(obj.null_count) else obj.null_count).any()
        )
    if hasattr(kind, "itercolumns"):  # An Arrow table.
        return any(map(_has_nulls, obj.itercolumns()))
    if not hasattr(kind, "isna"):
        return False
    if hasattr(kind, "columns"):  # A pandas table.
        return bool(obj.loc[:, list(map(_is_nullable, obj.dtypes))].isna().any(axis=None))
    return _is_nullable(obj.dtype) and bool(obj.isna().any())


def _is_nullable(pandas_dtype: object) -> bool:
    return not isinstance(getattr(pandas_dtype, "na_value", math.nan), float)
