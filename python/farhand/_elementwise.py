"""The elementwise functions."""

import math
import operator

from . import _core, _dtypes
from ._core import Array, apply
from ._creation import asarray, cast, zeros_like
from ._dtypes import iinfo, is_complex, is_exact
from ._operands import as_array
from ._out import into
from ._types import ArrayLike
from ._ufuncs import Binary, Unary, associative

# ---- Each of these is one op ----


@Unary
def abs(x: ArrayLike, /) -> Array:
    """The magnitude."""
    return apply("abs", x)


@Unary
def acos(x: ArrayLike, /) -> Array:
    """The inverse cosine."""
    return apply("acos", x)


@Unary
def acosh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic cosine."""
    return apply("acosh", x)


@Unary
def asin(x: ArrayLike, /) -> Array:
    """The inverse sine."""
    return apply("asin", x)


@Unary
def asinh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic sine."""
    return apply("asinh", x)


@Unary
def atan(x: ArrayLike, /) -> Array:
    """The inverse tangent."""
    return apply("atan", x)


@Unary
def atanh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic tangent."""
    return apply("atanh", x)


@Unary
def bitwise_invert(x: ArrayLike, /) -> Array:
    """~x."""
    return apply("bitwise_invert", x)


@Unary
def ceil(x: ArrayLike, /) -> Array:
    """Rounds up."""
    return apply("ceil", x)


@Unary
def cos(x: ArrayLike, /) -> Array:
    """The cosine."""
    return apply("cos", x)


@Unary
def cosh(x: ArrayLike, /) -> Array:
    """The hyperbolic cosine."""
    return apply("cosh", x)


@Unary
def exp(x: ArrayLike, /) -> Array:
    """e ** x."""
    return apply("exp", x)


@Unary
def expm1(x: ArrayLike, /) -> Array:
    """exp(x) - 1, accurate near 0."""
    return apply("expm1", x)


@Unary
def floor(x: ArrayLike, /) -> Array:
    """Rounds down."""
    return apply("floor", x)


@Unary
def isfinite(x: ArrayLike, /) -> Array:
    """Whether it is neither infinite nor NaN."""
    return apply("isfinite", x)


@Unary
def isinf(x: ArrayLike, /) -> Array:
    """Whether it is infinite."""
    return apply("isinf", x)


@Unary
def isnan(x: ArrayLike, /) -> Array:
    """Whether it is NaN."""
    return apply("isnan", x)


@Unary
def log(x: ArrayLike, /) -> Array:
    """The natural logarithm."""
    return apply("log", x)


@Unary
def log1p(x: ArrayLike, /) -> Array:
    """log(1 + x), accurate near 0."""
    return apply("log1p", x)


@Unary
def log2(x: ArrayLike, /) -> Array:
    """The logarithm to base 2."""
    return apply("log2", x)


@Unary
def log10(x: ArrayLike, /) -> Array:
    """The logarithm to base 10."""
    return apply("log10", x)


@Unary
def negative(x: ArrayLike, /) -> Array:
    """-x."""
    return apply("negative", x)


@Unary
def sign(x: ArrayLike, /) -> Array:
    """x / abs(x), and 0 for 0."""
    return apply("sign", x)


@Unary
def signbit(x: ArrayLike, /) -> Array:
    """Whether the sign bit is set, as it is in -0.0."""
    return apply("signbit", x)


@Unary
def sin(x: ArrayLike, /) -> Array:
    """The sine."""
    return apply("sin", x)


@Unary
def sinh(x: ArrayLike, /) -> Array:
    """The hyperbolic sine."""
    return apply("sinh", x)


@Unary
def sqrt(x: ArrayLike, /) -> Array:
    """The square root."""
    return apply("sqrt", x)


@Unary
def tan(x: ArrayLike, /) -> Array:
    """The tangent."""
    return apply("tan", x)


@Unary
def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent."""
    return apply("tanh", x)


@Unary
def trunc(x: ArrayLike, /) -> Array:
    """Rounds towards 0."""
    return apply("trunc", x)


@associative(0, "sum", "cumulative_sum")
def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 + x2."""
    return apply("add", x1, x2)


@Binary
def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point (x2, x1)."""
    return apply("atan2", x1, x2)


@associative(-1)
def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 & x2."""
    return apply("bitwise_and", x1, x2)


@Binary
def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 << x2."""
    return apply("bitwise_left_shift", x1, x2)


@associative(0)
def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 | x2."""
    return apply("bitwise_or", x1, x2)


@Binary
def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 >> x2."""
    return apply("bitwise_right_shift", x1, x2)


@associative(0)
def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ^ x2."""
    return apply("bitwise_xor", x1, x2)


@Binary
def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The magnitude of x1 with the sign of x2."""
    return apply("copysign", x1, x2)


@Binary
def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 / x2."""
    return apply("divide", x1, x2)


@Binary
def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 == x2."""
    return apply("equal", x1, x2)


@Binary
def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 // x2. An integer over 0 is 0."""
    return apply("floor_divide", x1, x2)


@Binary
def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 > x2."""
    return apply("greater", x1, x2)


@Binary
def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 >= x2."""
    return apply("greater_equal", x1, x2)


@Binary
def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """sqrt(x1**2 + x2**2), without needless overflow."""
    return apply("hypot", x1, x2)


@Binary
def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 < x2."""
    return apply("less", x1, x2)


@Binary
def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 <= x2."""
    return apply("less_equal", x1, x2)


@associative(-math.inf)
def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """log(exp(x1) + exp(x2)), without needless overflow."""
    return apply("logaddexp", x1, x2)


@associative(reduce_op="max")
def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The larger, or NaN if either is."""
    return apply("maximum", x1, x2)


@associative(reduce_op="min")
def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The smaller, or NaN if either is."""
    return apply("minimum", x1, x2)


@associative(1, "prod", "cumulative_prod")
def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 * x2."""
    return apply("multiply", x1, x2)


@Binary
def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The float next to x1, towards x2."""
    return apply("nextafter", x1, x2)


@Binary
def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 != x2."""
    return apply("not_equal", x1, x2)


@Binary
def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ** x2."""
    return apply("pow", x1, x2)


@Binary
def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 % x2, which has the sign of x2."""
    return apply("remainder", x1, x2)


@Binary
def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 - x2."""
    return apply("subtract", x1, x2)


# ---- These are made of others ----


@Unary
def positive(x: ArrayLike, /) -> Array:
    """A copy."""
    return _core.copy(as_array(x))


@Unary
def square(x: ArrayLike, /) -> Array:
    """x * x."""
    x = as_array(x)
    return cast(x, _dtypes.int8) if x.dtype is _dtypes.bool else x * x


@Unary
def reciprocal(x: ArrayLike, /) -> Array:
    """1 / x, in the dtype of x."""
    x = as_array(x)
    return cast(1 / x, x.dtype)


def real(x: ArrayLike, /) -> Array:
    """The real part. For a complex array it is a copy."""
    x = as_array(x)
    return apply("real", x) if is_complex(x) else x


def imag(x: ArrayLike, /) -> Array:
    """A copy of the imaginary part."""
    x = as_array(x)
    return apply("imag", x) if is_complex(x) else zeros_like(x)


@Unary
def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    x = as_array(x)
    return apply("conj", x) if is_complex(x) else _core.copy(x)


def truth(x: ArrayLike) -> ArrayLike:
    """As bool. A number stays a number, so that it goes to the device of the op."""
    return bool(x) if isinstance(x, int | float | complex) else cast(x, _dtypes.bool)


@Unary
def logical_not(x: ArrayLike, /) -> Array:
    """Whether it is zero."""
    return apply("bitwise_invert", truth(x))


@associative(True)
def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether both are nonzero."""
    return apply("bitwise_and", truth(x1), truth(x2))


@associative(False)
def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether either is nonzero."""
    return apply("bitwise_or", truth(x1), truth(x2))


@associative(False)
def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether just one is nonzero."""
    return apply("bitwise_xor", truth(x1), truth(x2))


@Unary
def rint(x: ArrayLike, /) -> Array:
    """Rounds to the nearest integer, and halves to the even one, in a floating-point dtype."""
    return apply("round", as_floats(x))


def as_floats(x: ArrayLike) -> Array:
    x = as_array(x)
    return cast(x, _dtypes.result_type(x, _dtypes.float16)) if is_exact(x.dtype) else x


def round(x: ArrayLike, /, decimals: int = 0, out: Array | None = None) -> Array:
    """Rounds to so many decimal places, and halves to the even digit."""
    x, decimals = as_array(x), operator.index(decimals)
    if decimals == 0 or (decimals > 0 and is_exact(x.dtype)):
        return into(out, apply("round", x))
    scale = 10.0 ** max(decimals, -decimals)
    if decimals > 0:
        return into(out, apply("round", x * scale) / scale)
    return into(out, cast(apply("round", x / scale) * scale, x.dtype))


@Unary
def exp2(x: ArrayLike, /) -> Array:
    """2 ** x."""
    return 2 ** as_floats(x)


@Unary
def deg2rad(x: ArrayLike, /) -> Array:
    """Degrees as radians."""
    return as_floats(x) * (math.pi / 180)


@Unary
def rad2deg(x: ArrayLike, /) -> Array:
    """Radians as degrees."""
    return as_floats(x) * (180 / math.pi)


@Unary
def fabs(x: ArrayLike, /) -> Array:
    """The magnitude, in a floating-point dtype."""
    return apply("abs", as_floats(x))


@associative()
def fmax(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The larger, or the other if one is NaN."""
    return _passing_over_nan("maximum", x1, x2)


@associative()
def fmin(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The smaller, or the other if one is NaN."""
    return _passing_over_nan("minimum", x1, x2)


def _passing_over_nan(op: str, x1: ArrayLike, x2: ArrayLike) -> Array:
    extreme = apply(op, x1, x2)
    if is_exact(extreme.dtype):
        return extreme
    x1, x2 = (asarray(x, extreme.dtype, device=extreme.device) for x in (x1, x2))
    return apply("where", isnan(x1), x2, apply("where", isnan(x2), x1, extreme))


def sinc(x: ArrayLike) -> Array:
    """sin(pi * x) / (pi * x), and 1 at 0."""
    angles = as_array(x) * math.pi
    return apply("where", angles == 0, 1, sin(angles) / angles)


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The argument of a complex number, in radians unless `deg`."""
    z = as_array(z)
    radians = atan2(imag(z), real(z))
    return rad2deg(radians) if deg else radians


def clip(
    x: ArrayLike,
    /,
    min: ArrayLike | None = None,
    max: ArrayLike | None = None,
    out: Array | None = None,
    *,
    a_min: ArrayLike | None = None,
    a_max: ArrayLike | None = None,
) -> Array:
    """Brings values within bounds. It keeps the dtype, unless a float bounds an integer."""
    if (min is not None and a_min is not None) or (max is not None and a_max is not None):
        raise ValueError("a_min and a_max are other names for min and max; give each once")
    x, min, max = as_array(x), a_min if min is None else min, a_max if max is None else max
    if x.dtype.kind in "iu":  # Bounds beyond the dtype's own change nothing.
        min = None if isinstance(min, int) and min < iinfo(x).min else min
        max = None if isinstance(max, int) and max > iinfo(x).max else max
    result = _core.copy(x) if min is None else maximum(x, min)
    result = result if max is None else minimum(result, max)
    keeps_dtype = is_exact(result.dtype) == is_exact(x.dtype)
    return into(out, cast(result, x.dtype) if keeps_dtype else result)
