"""The standard's elementwise functions."""

from . import _core, _dtypes
from ._core import Array, apply
from ._creation import cast, zeros_like
from ._dtypes import iinfo, is_complex, is_exact
from ._operands import as_array
from ._types import ArrayLike

# ---- Each of these is one op ----


def abs(x: ArrayLike, /) -> Array:
    """The magnitude."""
    return apply("abs", x)


def acos(x: ArrayLike, /) -> Array:
    """The inverse cosine."""
    return apply("acos", x)


def acosh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic cosine."""
    return apply("acosh", x)


def asin(x: ArrayLike, /) -> Array:
    """The inverse sine."""
    return apply("asin", x)


def asinh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic sine."""
    return apply("asinh", x)


def atan(x: ArrayLike, /) -> Array:
    """The inverse tangent."""
    return apply("atan", x)


def atanh(x: ArrayLike, /) -> Array:
    """The inverse hyperbolic tangent."""
    return apply("atanh", x)


def bitwise_invert(x: ArrayLike, /) -> Array:
    """~x."""
    return apply("bitwise_invert", x)


def ceil(x: ArrayLike, /) -> Array:
    """Rounds up."""
    return apply("ceil", x)


def cos(x: ArrayLike, /) -> Array:
    """The cosine."""
    return apply("cos", x)


def cosh(x: ArrayLike, /) -> Array:
    """The hyperbolic cosine."""
    return apply("cosh", x)


def exp(x: ArrayLike, /) -> Array:
    """e ** x."""
    return apply("exp", x)


def expm1(x: ArrayLike, /) -> Array:
    """exp(x) - 1, accurate near 0."""
    return apply("expm1", x)


def floor(x: ArrayLike, /) -> Array:
    """Rounds down."""
    return apply("floor", x)


def isfinite(x: ArrayLike, /) -> Array:
    """Whether it is neither infinite nor NaN."""
    return apply("isfinite", x)


def isinf(x: ArrayLike, /) -> Array:
    """Whether it is infinite."""
    return apply("isinf", x)


def isnan(x: ArrayLike, /) -> Array:
    """Whether it is NaN."""
    return apply("isnan", x)


def log(x: ArrayLike, /) -> Array:
    """The natural logarithm."""
    return apply("log", x)


def log1p(x: ArrayLike, /) -> Array:
    """log(1 + x), accurate near 0."""
    return apply("log1p", x)


def log2(x: ArrayLike, /) -> Array:
    """The logarithm to base 2."""
    return apply("log2", x)


def log10(x: ArrayLike, /) -> Array:
    """The logarithm to base 10."""
    return apply("log10", x)


def negative(x: ArrayLike, /) -> Array:
    """-x."""
    return apply("negative", x)


def round(x: ArrayLike, /) -> Array:
    """Rounds to the nearest integer, and halves to the even one."""
    return apply("round", x)


def sign(x: ArrayLike, /) -> Array:
    """x / abs(x), and 0 for 0."""
    return apply("sign", x)


def signbit(x: ArrayLike, /) -> Array:
    """Whether the sign bit is set, as it is in -0.0."""
    return apply("signbit", x)


def sin(x: ArrayLike, /) -> Array:
    """The sine."""
    return apply("sin", x)


def sinh(x: ArrayLike, /) -> Array:
    """The hyperbolic sine."""
    return apply("sinh", x)


def sqrt(x: ArrayLike, /) -> Array:
    """The square root."""
    return apply("sqrt", x)


def tan(x: ArrayLike, /) -> Array:
    """The tangent."""
    return apply("tan", x)


def tanh(x: ArrayLike, /) -> Array:
    """The hyperbolic tangent."""
    return apply("tanh", x)


def trunc(x: ArrayLike, /) -> Array:
    """Rounds towards 0."""
    return apply("trunc", x)


def add(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 + x2."""
    return apply("add", x1, x2)


def atan2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The angle of the point (x2, x1)."""
    return apply("atan2", x1, x2)


def bitwise_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 & x2."""
    return apply("bitwise_and", x1, x2)


def bitwise_left_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 << x2."""
    return apply("bitwise_left_shift", x1, x2)


def bitwise_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 | x2."""
    return apply("bitwise_or", x1, x2)


def bitwise_right_shift(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 >> x2."""
    return apply("bitwise_right_shift", x1, x2)


def bitwise_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ^ x2."""
    return apply("bitwise_xor", x1, x2)


def copysign(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The magnitude of x1 with the sign of x2."""
    return apply("copysign", x1, x2)


def divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 / x2."""
    return apply("divide", x1, x2)


def equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 == x2."""
    return apply("equal", x1, x2)


def floor_divide(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 // x2. An integer over 0 is 0."""
    return apply("floor_divide", x1, x2)


def greater(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 > x2."""
    return apply("greater", x1, x2)


def greater_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 >= x2."""
    return apply("greater_equal", x1, x2)


def hypot(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """sqrt(x1**2 + x2**2), without needless overflow."""
    return apply("hypot", x1, x2)


def less(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 < x2."""
    return apply("less", x1, x2)


def less_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 <= x2."""
    return apply("less_equal", x1, x2)


def logaddexp(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """log(exp(x1) + exp(x2)), without needless overflow."""
    return apply("logaddexp", x1, x2)


def maximum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The larger, or NaN if either is."""
    return apply("maximum", x1, x2)


def minimum(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The smaller, or NaN if either is."""
    return apply("minimum", x1, x2)


def multiply(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 * x2."""
    return apply("multiply", x1, x2)


def nextafter(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The float next to x1, towards x2."""
    return apply("nextafter", x1, x2)


def not_equal(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 != x2."""
    return apply("not_equal", x1, x2)


def pow(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ** x2."""
    return apply("pow", x1, x2)


def remainder(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 % x2, which has the sign of x2."""
    return apply("remainder", x1, x2)


def subtract(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 - x2."""
    return apply("subtract", x1, x2)


# ---- These are made of others ----


def positive(x: ArrayLike, /) -> Array:
    """A copy."""
    return _core.copy(as_array(x))


def square(x: ArrayLike, /) -> Array:
    """x * x."""
    x = as_array(x)
    return cast(x, _dtypes.int8) if x.dtype is _dtypes.bool else x * x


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


def conj(x: ArrayLike, /) -> Array:
    """The complex conjugate."""
    x = as_array(x)
    return apply("conj", x) if is_complex(x) else _core.copy(x)


def truth(x: ArrayLike) -> ArrayLike:
    """As bool. A number stays a number, so that it goes to the device of the op."""
    return bool(x) if isinstance(x, int | float | complex) else cast(x, _dtypes.bool)


def logical_not(x: ArrayLike, /) -> Array:
    """Whether it is zero."""
    return apply("bitwise_invert", truth(x))


def logical_and(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether both are nonzero."""
    return apply("bitwise_and", truth(x1), truth(x2))


def logical_or(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether either is nonzero."""
    return apply("bitwise_or", truth(x1), truth(x2))


def logical_xor(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """Whether just one is nonzero."""
    return apply("bitwise_xor", truth(x1), truth(x2))


def clip(x: ArrayLike, /, min: ArrayLike | None = None, max: ArrayLike | None = None) -> Array:
    """Brings values within bounds. It keeps the dtype, unless a float bounds an integer."""
    x = as_array(x)
    if x.dtype.kind in "iu":  # Bounds beyond the dtype's own change nothing.
        min = None if isinstance(min, int) and min < iinfo(x).min else min
        max = None if isinstance(max, int) and max > iinfo(x).max else max
    result = _core.copy(x) if min is None else maximum(x, min)
    result = result if max is None else minimum(result, max)
    return cast(result, x.dtype) if is_exact(result.dtype) == is_exact(x.dtype) else result
