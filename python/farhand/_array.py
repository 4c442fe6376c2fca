"""Gives the extension's Array the methods that need not be fast."""

import sys
from collections.abc import Callable, Collection, Iterator
from types import ModuleType
from typing import Any, TypeVar

import numpy as np
import numpy.typing as npt

from . import _core, _dlpack, _methods, _multiprocessing, _printing
from ._axes import as_ints
from ._core import Array
from ._creation import asarray
from ._dtypes import is_complex
from ._errors import CopyNeeded
from ._hidden_transfers import inside_numpy
from ._inspection import VERSIONS
from ._reductions import count_nonzero
from ._session import as_device, seconds
from ._transfer import fetch, move
from ._types import ArrayLike, DeviceLike, Order
from ._views import matrix_transpose, permute_dims

_Function = TypeVar("_Function", bound=Callable[..., Any])
# The ops behind Python's operators, by the ufunc through which `ndarray + x` arrives.
_OPERATORS = {
    getattr(np, op): op
    for ops in (
        "add subtract multiply divide floor_divide remainder pow matmul",
        "bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift",
        "equal not_equal less less_equal greater greater_equal",
    )
    for op in ops.split()
}
# NumPy's functions that hand their work to an attribute of their first argument.
_CALL_METHODS = {*_methods.NAMES, "amax", "amin", "around", "moveaxis"}
_NEEDS_COPY = "the elements are on a worker, and must be copied here"


def _method(function: _Function) -> _Function:
    setattr(Array, function.__name__, function)
    return function


for _name, _value in {
    "__module__": "farhand",
    "__repr__": _printing.as_repr,
    "__str__": _printing.as_str,
    "T": property(
        lambda x: permute_dims(x, range(x.ndim)[::-1]), doc="A view with the axes reversed."
    ),
    "mT": property(matrix_transpose, doc="A view with the last two axes swapped."),
}.items():
    setattr(Array, _name, _value)


@_method
def wait(self: Array, timeout: float | None = None) -> Array:
    """Returns the array once it exists, or raises its error. TimeoutError leaves it usable."""
    _core.wait(self, seconds(timeout))
    return self


@_method
def to_device(self: Array, device: DeviceLike, /, *, stream: None = None) -> Array:
    """A copy that goes straight from worker to worker, or the array itself if it is there."""
    _refuse_stream(stream)
    return move(self, as_device(device))


def _refuse_stream(stream: object) -> None:
    if stream is not None:
        raise ValueError("Farhand orders its own work, and takes no stream")


@_method
def __array_namespace__(self: Array, /, *, api_version: str | None = None) -> ModuleType:
    if api_version not in (None, *VERSIONS):
        raise ValueError(f"Farhand has no array API version {api_version!r}")
    return sys.modules["farhand"]


@_method
def __divmod__(self: Array, other: ArrayLike, /) -> tuple[Array, Array]:
    return self // other, self % other


@_method
def __rdivmod__(self: Array, other: ArrayLike, /) -> tuple[Array, Array]:
    return self.__rfloordiv__(other), self.__rmod__(other)


# ---- To the host ----


@_method
def __array__(
    self: Array, dtype: npt.DTypeLike | None = None, copy: bool | None = None
) -> npt.NDArray[Any]:
    if copy is False:
        raise ValueError(_NEEDS_COPY)
    return fetch(self) if dtype is None else fetch(self).astype(dtype, copy=False)


@_method
def __array_ufunc__(
    self: Array, ufunc: np.ufunc, method: str, /, *inputs: Any, **options: Any
) -> Any:
    """Operators stay remote. Any other NumPy function, and `ndarray += x`, fetches."""
    if ufunc in _OPERATORS and method == "__call__" and not options:
        return _core.apply(_OPERATORS[ufunc], *inputs)
    written = inputs[:1] if method == "at" else options.get("out", ())
    if any(isinstance(each, Array) for each in (*written, options.get("where"))):
        return NotImplemented
    with inside_numpy(f"{ufunc.__name__}.{method}".removesuffix(".__call__")):
        return getattr(ufunc, method)(*map(_fetched, inputs), **options)


def _fetched(obj: object) -> object:
    return fetch(obj) if isinstance(obj, Array) else obj


@_method
def __array_function__(
    self: Array,
    function: Any,
    types: Collection[type[Any]],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
) -> Any:
    """NumPy's functions fetch, and give NumPy's arrays.

    Many would otherwise call the method of their name, and so give a Farhand array.
    """
    if not hasattr(function, "_implementation"):  # As for np.zeros(3, like=x).
        return NotImplemented
    plain = (Array.__array_function__, np.ndarray.__array_function__)  # type: ignore[attr-defined]
    with inside_numpy(f"{function.__module__}.{function.__name__}".removeprefix("numpy.")):
        if any(each.__array_function__ not in plain for each in types):
            # Another library has a say, and knows only NumPy's arrays.
            found: list[Array] = []
            args, values = _all_fetched((args, tuple(kwargs.values())), found)
            kwargs = dict(zip(kwargs, values, strict=True))
            return function(*args, **kwargs) if found else NotImplemented
        if function.__name__ in _CALL_METHODS:
            args = (*map(_fetched, args[:1]), *args[1:])
            kwargs |= {name: _fetched(kwargs[name]) for name in ("a", "val") if name in kwargs}
        return function._implementation(*args, **kwargs)


def _all_fetched(obj: Any, found: list[Array]) -> Any:
    if isinstance(obj, Array):
        found.append(obj)
        host = fetch(obj)
        host.flags.writeable = False  # A write to it would be lost.
        return host
    if type(obj) in (list, tuple):
        return type(obj)(_all_fetched(item, found) for item in obj)
    return obj


@_method
def __dlpack__(
    self: Array,
    /,
    *,
    stream: None = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    _refuse_stream(stream)
    if copy is False:
        raise CopyNeeded(_NEEDS_COPY)
    if dl_device not in (None, _dlpack.CPU):
        raise BufferError(f"an array can be exported only to the CPU, not to {dl_device}")
    return _dlpack.to_capsule(fetch(self), max_version, copy)


@_method
def __dlpack_device__(self: Array, /) -> tuple[int, int]:
    """Where an export goes."""
    return _dlpack.CPU


@_method
def tolist(self: Array) -> Any:
    """Fetches the elements as nested lists of Python numbers."""
    return fetch(self).tolist()


@_method
def tobytes(self: Array, order: Order = "C") -> bytes:
    """Fetches the elements as bytes."""
    return fetch(self).tobytes(order)


@_method
def item(self: Array, *index: Any) -> Any:
    """Fetches one element as a Python number: the only one, or that at a flat or a full index."""
    if index:
        places = as_ints(index[0] if len(index) == 1 else index)
        return item(self.flat[places[0]] if len(places) == 1 else self[places])
    if self.size != 1:
        raise ValueError(f"an array of shape {self.shape} is not one value; use any() or all()")
    return fetch(self).item()


def _number(x: Array, kind: str, suits: bool) -> Any:
    if x.ndim > 0 or not suits:
        raise TypeError(f"an array of shape {x.shape} and dtype {x.dtype} is not {kind}")
    return item(x)


@_method
def __bool__(self: Array) -> bool:
    return bool(item(self))


@_method
def __int__(self: Array) -> int:
    return int(_number(self, "a real number", not is_complex(self)))


@_method
def __index__(self: Array) -> int:
    return int(_number(self, "an integer", self.dtype.kind in "iu"))


@_method
def __float__(self: Array) -> float:
    return float(_number(self, "a real number", not is_complex(self)))


@_method
def __complex__(self: Array) -> complex:
    return complex(_number(self, "a number", True))


@_method
def __round__(self: Array, digits: int | None = None, /) -> Any:
    return round(_number(self, "a real number", not is_complex(self)), digits)


@_method
def __trunc__(self: Array) -> int:
    return int(self)


@_method
def __hash__(self: Array) -> int:
    """A 0-d array stands for NumPy's scalar, so it can be a key, as the number that it holds."""
    return hash(_number(self, "hashable", True))


@_method
def __format__(self: Array, spec: str, /) -> str:
    return format(_number(self, "a number", True), spec) if spec else str(self)


# ---- As a container ----


@_method
def __len__(self: Array) -> int:
    if self.ndim == 0:
        raise TypeError("a 0-d array has no length")
    return self.shape[0]


@_method
def __iter__(self: Array) -> Iterator[Array]:
    return map(self.__getitem__, range(len(self)))


@_method
def __contains__(self: Array, value: ArrayLike, /) -> bool:
    return bool(count_nonzero(self == value))


@_method
def __copy__(self: Array) -> Array:
    return _core.copy(self)


@_method
def __deepcopy__(self: Array, memo: object, /) -> Array:
    return _core.copy(self)


@_method
def __reduce__(self: Array) -> tuple[Any, ...]:
    """By value. It is loaded onto the default device."""
    return asarray, (fetch(self),)


_multiprocessing.register()
