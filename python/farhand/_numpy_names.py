"""NumPy's names for what the standard calls otherwise, and the error for a name that is missing."""

from typing import NoReturn

import numpy as np

from . import _creation, _dtypes, _elementwise, _joining, _products, _reductions
from ._core import Array

# These have nothing to do with where an array is.
dtype = np.dtype
errstate = np.errstate
floating = np.floating
integer = np.integer
isscalar = np.isscalar
issubdtype = np.issubdtype
ndindex = np.ndindex
number = np.number

bool_ = _dtypes.bool
double = _dtypes.float64
int_ = _dtypes.int64
intp = _dtypes.int64

absolute = _elementwise.abs
amax = _reductions.max
amin = _reductions.min
arccos = _elementwise.acos
arccosh = _elementwise.acosh
arcsin = _elementwise.asin
arcsinh = _elementwise.asinh
arctan = _elementwise.atan
arctan2 = _elementwise.atan2
arctanh = _elementwise.atanh
around = _elementwise.round
asanyarray = _creation.asarray
concatenate = _joining.concat
conjugate = _elementwise.conj
cross = _products.cross
degrees = _elementwise.rad2deg
invert = _elementwise.bitwise_invert
left_shift = _elementwise.bitwise_left_shift
mod = _elementwise.remainder
ndarray = Array
power = _elementwise.pow
radians = _elementwise.deg2rad
right_shift = _elementwise.bitwise_right_shift
true_divide = _elementwise.divide


def missing(name: str) -> NoReturn:
    message = f"module 'farhand' has no attribute {name!r}"
    if name in np.__all__ and not name.startswith("_"):
        message += (
            f", though NumPy has. To use numpy.{name}, fetch its inputs with numpy.asarray(x), "
            "and bring its result back with farhand.asarray()"
        )
    raise AttributeError(message, name=name)
