"""NumPy's names for what the standard calls otherwise, and the error for a name that is missing."""

import importlib
from types import ModuleType

import numpy as np

from . import _creation, _dtypes, _elementwise, _joining, _reductions
from ._core import Array, is_scalar

# These have nothing to do with where an array is.
False_ = np.False_
True_ = np.True_
complexfloating = np.complexfloating
dtype = np.dtype
errstate = np.errstate
euler_gamma = np.euler_gamma
exceptions = np.exceptions
floating = np.floating
generic = np.generic
get_printoptions = np.get_printoptions
geterr = np.geterr
index_exp = np.index_exp
inexact = np.inexact
integer = np.integer
iscomplexobj = np.iscomplexobj
isrealobj = np.isrealobj
issubdtype = np.issubdtype
iterable = np.iterable
ndindex = np.ndindex
number = np.number
printoptions = np.printoptions
promote_types = np.promote_types
s_ = np.s_
set_printoptions = np.set_printoptions
seterr = np.seterr
signedinteger = np.signedinteger
unsignedinteger = np.unsignedinteger

bool_ = _dtypes.bool
byte = _dtypes.int8
cdouble = _dtypes.complex128
csingle = _dtypes.complex64
double = _dtypes.float64
half = _dtypes.float16
int_ = _dtypes.int64
intc = _dtypes.int32
intp = _dtypes.int64
long = _dtypes.int64
longlong = _dtypes.int64
short = _dtypes.int16
single = _dtypes.float32
ubyte = _dtypes.uint8
uint = _dtypes.uint64
uintc = _dtypes.uint32
uintp = _dtypes.uint64
ulong = _dtypes.uint64
ulonglong = _dtypes.uint64
ushort = _dtypes.uint16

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
bitwise_not = _elementwise.bitwise_invert
concatenate = _joining.concat
conjugate = _elementwise.conj
degrees = _elementwise.rad2deg
fix = _elementwise.trunc
invert = _elementwise.bitwise_invert
left_shift = _elementwise.bitwise_left_shift
mod = _elementwise.remainder
ndarray = Array
power = _elementwise.pow
radians = _elementwise.deg2rad
right_shift = _elementwise.bitwise_right_shift
true_divide = _elementwise.divide


def isscalar(element: object) -> bool:
    """numpy.isscalar(), and true of a 0-d array that stands for NumPy's scalar."""
    return is_scalar(element) if isinstance(element, Array) else np.isscalar(element)


def missing(name: str) -> ModuleType:
    """The package's __getattr__. `testing` comes through here because it is slow to import."""
    if name == "testing":
        return importlib.import_module("numpy.testing")
    message = f"module 'farhand' has no attribute {name!r}"
    if name in np.__all__ and not name.startswith("_"):
        message += (
            f", though NumPy has. To use numpy.{name}, fetch its inputs with numpy.asarray(x), "
            "and bring its result back with farhand.asarray()"
        )
    raise AttributeError(message, name=name)
