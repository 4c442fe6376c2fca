"""Gives Array the methods and attributes that NumPy's arrays have for computing."""

from typing import Any, Literal

from . import (
    _core,
    _creation,
    _elementwise,
    _indexing,
    _joining,
    _matrices,
    _reductions,
    _searching,
    _views,
)
from ._core import Array
from ._dtypes import as_dtype
from ._flat import Flat
from ._out import cast_by_rule
from ._types import ArrayLike, Casting, DeviceLike, DTypeLike, Ints, Order

# The functions that are methods as they stand, by module.
_SAME_AS_FUNCTIONS = {
    _creation: "copy",
    _elementwise: "clip round",
    _indexing: "take",
    _joining: "repeat",
    _matrices: "diagonal dot trace",
    _reductions: "all any cumprod cumsum max mean min prod std sum var",
    _searching: "argmax argmin argpartition argsort nonzero searchsorted",
    _views: "ravel squeeze swapaxes",
}


def astype(
    self: Array,
    dtype: DTypeLike,
    order: Order = "K",
    casting: Casting = "unsafe",
    *,
    copy: bool = True,
    device: DeviceLike | None = None,
) -> Array:
    """farhand.astype(), with NumPy's `order` and `casting`."""
    x = cast_by_rule(self, dtype, casting) if casting != "unsafe" else self
    return _views.in_order(_creation.astype(x, dtype, copy=copy, device=device), order)


def view(self: Array, dtype: DTypeLike | None = None) -> Array:
    """A view of the whole array. It cannot have another dtype."""
    if dtype is not None and as_dtype(dtype) is not self.dtype:
        raise TypeError(f"cannot view the bytes of {self.dtype} as {as_dtype(dtype)}; use astype()")
    return self[...]


def reshape(
    self: Array, *shape: Any, order: Literal["C", "F"] = "C", copy: bool | None = None
) -> Array:
    """farhand.reshape(), with the sizes as one argument or as several."""
    if not shape:
        raise TypeError("reshape needs a shape")
    return _views.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)


def transpose(self: Array, *axes: Any) -> Array:
    """farhand.transpose(), with the axes as one argument or as several."""
    given: Ints | None = axes[0] if len(axes) == 1 else axes or None
    return _views.transpose(self, [given] if isinstance(given, int) else given)


def flatten(self: Array, order: Literal["C", "F"] = "C") -> Array:
    """A copy of the elements as a vector."""
    return _views.reshape(self, -1, order, copy=True)


def fill(self: Array, value: ArrayLike) -> None:
    """Writes one value everywhere."""
    if _views.ndim(value) > 0:
        raise ValueError(f"fill takes one value, not shape {_views.shape(value)}")
    self[...] = value


def sort(self: Array, axis: int = -1, kind: str | None = None, *, stable: bool = True) -> None:
    """Sorts in place."""
    self[...] = _searching.sort(self, axis)


def partition(self: Array, kth: Ints, axis: int = -1) -> None:
    """Partitions in place."""
    self[...] = _searching.partition(self, kth, axis)


def conj(self: Array) -> Array:
    """The complex conjugate."""
    return _elementwise.conj(self)


def real(self: Array) -> Array:
    """The real part. That of a complex array is a copy, so it is read-only."""
    part = _elementwise.real(self)
    return self if part is self else _views.broadcast_to(part, self.shape)


def imag(self: Array) -> Array:
    """A read-only copy of the imaginary part."""
    return _views.broadcast_to(_elementwise.imag(self), self.shape)


def strides(self: Array) -> tuple[int, ...]:
    """The bytes from one element to the next along each axis."""
    return tuple(stride * self.itemsize for stride in _core.layout(self)[0])


_ATTRIBUTES: dict[str, object] = {
    **{
        name: getattr(module, name)
        for module, names in _SAME_AS_FUNCTIONS.items()
        for name in names.split()
    },
    **{
        method.__name__: method
        for method in (astype, view, reshape, transpose, flatten, fill, sort, conj)
    },
    "conjugate": conj,
    "partition": partition,
    "real": property(real),
    "imag": property(imag),
}
NAMES = frozenset(_ATTRIBUTES)

for _name, _value in {
    **_ATTRIBUTES,
    "flat": property(Flat, lambda x, value: Flat(x).__setitem__(..., value), doc=Flat.__doc__),
    "strides": property(strides),
    "itemsize": property(lambda x: x.dtype.itemsize, doc="The bytes of one element."),
    "nbytes": property(lambda x: x.size * x.itemsize, doc="The bytes of all the elements."),
}.items():
    setattr(Array, _name, _value)
