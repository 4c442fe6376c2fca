"""NumPy's elementwise functions that the standard lacks, each made of several ops."""

import math

from . import _dtypes
from ._core import Array, apply
from ._creation import cast
from ._dtypes import finfo, is_complex, is_exact, result_type
from ._elementwise import as_floats, copysign, imag, isfinite, isnan, real, trunc
from ._operands import as_array, promoted
from ._out import into
from ._reductions import all, any
from ._searching import where
from ._types import ArrayLike
from ._ufuncs import Binary, Unary, associative


def _real_floats(x: ArrayLike, name: str) -> Array:
    floats = as_floats(x)
    if is_complex(floats):
        raise TypeError(f"{name}: not defined for {floats.dtype}")
    return floats


@Unary
def cbrt(x: ArrayLike, /) -> Array:
    """The real cube root."""
    x = _real_floats(x, "cbrt")
    wide = cast(x, _dtypes.float64)
    root = copysign(abs(wide) ** (1 / 3), wide)
    better = root - (root - wide / root**2) / 3  # Newton's step, since 1 / 3 is rounded.
    return cast(where(isfinite(better), better, root), x.dtype)


@Binary
def float_power(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 ** x2 in double precision."""
    wide = (x if isinstance(x, int | float) else _doubled(x) for x in (x1, x2))
    base, exponent, _ = promoted(*wide, 1.0)
    return base**exponent


def _doubled(x: ArrayLike) -> Array:
    x = as_array(x)
    return cast(x, result_type(x, _dtypes.float64))


@Binary
def fmod(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The remainder that has the sign of x1, as in C."""
    x1, x2 = promoted(x1, x2)
    if not is_exact(x1.dtype):
        return copysign(abs(x1) % abs(x2), x1)
    rest = x1 % x2
    return where((rest != 0) & ((x1 < 0) != (x2 < 0)), rest - x2, rest)


def divmod(x1: ArrayLike, x2: ArrayLike, /) -> tuple[Array, Array]:
    """x1 // x2 and x1 % x2."""
    x1, x2 = promoted(x1, x2)
    return x1 // x2, x1 % x2


def modf(x: ArrayLike, /) -> tuple[Array, Array]:
    """The fraction and the whole part, both with the sign of x."""
    x = _real_floats(x, "modf")
    whole = trunc(x)
    return copysign(where(x == whole, 0, x - whole), x), whole


@Binary
def heaviside(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """0 where x1 is negative, x2 where it is 0, and 1 where it is positive."""
    x1, x2 = promoted(x1, x2)
    x1, x2 = _real_floats(x1, "heaviside"), as_floats(x2)
    return where(x1 == 0, x2, where(isnan(x1), x1, x1 > 0))


@associative(-math.inf)
def logaddexp2(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """log2(2**x1 + 2**x2), without needless overflow."""
    x1, x2 = map(as_floats, promoted(x1, x2))
    gap = where(x1 == x2, 0, -abs(x1 - x2))  # Equal infinities have no difference.
    return apply("maximum", x1, x2) + apply("log1p", 2**gap) / math.log(2)


def _integers(name: str, *operands: ArrayLike) -> list[Array]:
    arrays = promoted(*operands)
    if arrays[0].dtype.kind not in "iu":
        raise TypeError(f"{name}: not defined for {arrays[0].dtype}")
    return arrays


@associative(0)
def gcd(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The greatest common divisor. It waits after each step of Euclid's algorithm."""
    a, b = _integers("gcd", x1, x2)
    while True:
        a, b = where(b == 0, a, b), a % b
        if not any(b):
            return abs(a)


@associative()
def lcm(x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """The least common multiple. It waits as gcd() does."""
    a, b = _integers("lcm", x1, x2)
    return abs(a) // gcd(a, b) * abs(b)


def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether it is positive infinity."""
    return into(out, _real_floats(x, "isposinf") == math.inf)


def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether it is negative infinity."""
    return into(out, _real_floats(x, "isneginf") == -math.inf)


def isreal(x: ArrayLike) -> Array:
    """Whether the imaginary part is 0."""
    return imag(x) == 0


def iscomplex(x: ArrayLike) -> Array:
    """Whether the imaginary part is not 0."""
    return imag(x) != 0


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """The real part if every imaginary part is below `tol`, or else `a`. It waits to find out.

    A `tol` above 1 is in units of the dtype's epsilon.
    """
    x = as_array(a)
    if not is_complex(x):
        return x
    return real(x) if all(abs(imag(x)) < (tol * finfo(x).eps if tol > 1 else tol)) else x
