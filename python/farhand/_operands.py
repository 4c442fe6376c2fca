"""Turns the operands of a function or an operator into arrays."""

from typing import Any

import numpy as np

from ._core import Array, Device, is_scalar
from ._dtypes import result_type
from ._hidden_transfers import before_upload
from ._nesting import first_array, join_nested
from ._session import as_device
from ._transfer import as_operand, upload_plain
from ._types import ArrayLike, DType

_NUMBERS = (bool, int, float, complex)


def is_operand(op: str, array: Array, obj: object) -> bool:
    """Whether an operator of `array` takes `obj`, rather than leaving the operation to it."""
    if op == "multiply" and isinstance(obj, np.matrix) and array.ndim > 0:
        raise TypeError(
            "* is a matrix product for np.matrix, but elementwise for a Farhand array; "
            "write @ or multiply()"
        )
    if op == "multiply" and isinstance(obj, list | tuple) and is_scalar(array):
        return array.dtype.kind not in "iu"  # An integer repeats the sequence.
    return isinstance(obj, np.ndarray | np.generic | list | tuple | range | complex)


def as_array(obj: ArrayLike) -> Array:
    return obj if isinstance(obj, Array) else upload_operand(obj, None, None)


def as_arrays(*objects: ArrayLike) -> list[Array]:
    """Those that are not arrays yet go to the device of the first that is."""
    device = next((obj.device for obj in objects if isinstance(obj, Array)), None)
    return [obj if isinstance(obj, Array) else upload_operand(obj, None, device) for obj in objects]


def promoted(*objects: ArrayLike) -> list[Array]:
    """as_arrays(), in the dtype of an op on them all, where a Python number only has a kind."""
    numbers: list[Any] = [obj for obj in objects if type(obj) in _NUMBERS]
    arrays = as_arrays(*(obj for obj in objects if type(obj) not in _NUMBERS))
    dtype = result_type(*arrays, *numbers)
    device, remaining = arrays[0].device if arrays else as_device(None), iter(arrays)
    return [
        upload_operand(obj if type(obj) in _NUMBERS else next(remaining), dtype, device)
        for obj in objects
    ]


def upload_operand(obj: object, dtype: DType | None, device: Device | None) -> Array:
    """Without a device, it goes where the arrays in it are, or else to the default device."""
    if (first := first_array(obj)) is not None:
        return join_nested(obj, dtype, device or first.device)
    host = as_operand(obj, dtype)
    before_upload(obj if isinstance(obj, np.ndarray) else host)
    return upload_plain(host, as_device(device))
