"""Polynomials, as their coefficients from the highest power down."""

import functools
import operator
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np

from . import _dtypes
from ._closeness import array_equal
from ._core import Array
from ._creation import array, asarray, cast, count_to, eye, ones, positions, zeros, zeros_like
from ._dtypes import finfo, is_complex, is_exact, result_type
from ._editing import trim_zeros
from ._elementwise import real
from ._joining import concat
from ._nesting import Wrapper
from ._operands import as_array, as_arrays
from ._reductions import cumprod
from ._signals import convolve
from ._stacking import pad
from ._types import ArrayLike
from ._views import broadcast_to, reshape
from .linalg import eigvals, inv, lstsq, norm


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """A row of `N` powers for each element of a vector."""
    x = as_array(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not shape {x.shape}")
    x, count = cast(x, result_type(x, _dtypes.int64)), x.size if N is None else operator.index(N)
    first = ones((x.size, min(count, 1)), x.dtype, device=x.device)
    powers = cumprod(concat([first, broadcast_to(x[:, None], (x.size, max(count - 1, 0)))], 1), 1)
    return powers if increasing else powers[:, ::-1]


def polyval(p: ArrayLike, x: ArrayLike) -> Any:
    """The polynomial's value at each of `x`, or its composition with a poly1d."""
    if isinstance(x, poly1d):
        return functools.reduce(lambda total, term: total * x + term, as_array(p), poly1d(0))
    p, x = as_arrays(p, x)
    value = zeros_like(x)
    for coefficient in p:
        value = value * x + coefficient
    return value


def polyfit(
    x: ArrayLike,
    y: ArrayLike,
    deg: int,
    rcond: float | None = None,
    full: bool = False,
    w: ArrayLike | None = None,
    cov: bool | Literal["unscaled"] = False,
) -> Any:
    """The polynomial of a degree that fits the points with the least squared error.

    `w` scales each point's error. `full` adds the rest of lstsq() and `rcond` to the result, or
    else `cov` adds the coefficients' covariance.
    """
    if deg < 0:
        raise ValueError(f"deg must not be negative, but is {deg}")
    x, y = (each + 0.0 for each in as_arrays(x, y))
    if x.ndim != 1 or x.size == 0 or y.ndim not in (1, 2) or len(y) != len(x):
        raise TypeError(f"shapes {x.shape} and {y.shape} are not those of some points")
    powers = vander(x, deg + 1)
    if w is not None:
        weights = asarray(w, device=x.device) + 0.0
        if weights.shape != x.shape:
            raise TypeError(f"weights of shape {weights.shape} do not suit {len(x)} points")
        powers, y = powers * weights[:, None], (y.T * weights).T
    rcond = len(x) * finfo(x).eps if rcond is None else rcond
    scales = norm(powers, axis=0)  # Equal columns keep the system well conditioned.
    powers = powers / scales
    fitted, residuals, rank, values = lstsq(powers, y, rcond)
    fitted = (fitted.T / scales).T
    if full:
        return fitted, residuals, rank, values, rcond
    if not cov:
        return fitted
    spread = inv(powers.T @ powers) / (scales[:, None] * scales)
    spread = spread if y.ndim == 1 else spread[..., None]
    if cov == "unscaled":
        return fitted, spread
    if len(x) <= deg + 1:
        raise ValueError("a scaled covariance needs more points than coefficients")
    return fitted, spread * residuals / (len(x) - deg - 1)


def _coefficients(p: ArrayLike) -> Array:
    return array(p, copy=None, ndmin=1)


def _like(result: Array, *given: object) -> Any:
    """A poly1d if any of the arguments was one."""
    return poly1d(result) if any(isinstance(each, poly1d) for each in given) else result


def _aligned(a1: ArrayLike, a2: ArrayLike) -> list[Array]:
    pair = _coefficients(a1), _coefficients(a2)
    return [pad(p, (max(map(len, pair)) - len(p), 0)) for p in pair]


def polyadd(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The sum of two polynomials."""
    return _like(operator.add(*_aligned(a1, a2)), a1, a2)


def polysub(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The difference of two polynomials."""
    return _like(operator.sub(*_aligned(a1, a2)), a1, a2)


def polymul(a1: ArrayLike, a2: ArrayLike) -> Any:
    """The product of two polynomials. It waits to drop their leading zeros."""
    return _like(convolve(poly1d(a1).coeffs, poly1d(a2).coeffs), a1, a2)


def polyder(p: ArrayLike, m: int = 1) -> Any:
    """The `m`th derivative."""
    if m < 0:
        raise ValueError(f"m must not be negative, but is {m}")
    terms = _coefficients(p)
    for _ in range(m):
        terms = terms[:-1] * positions(len(terms), terms.device)[:0:-1]
    return _like(terms, p)


def polyint(p: ArrayLike, m: int = 1, k: ArrayLike | None = None) -> Any:
    """The `m`th antiderivative, with the constants `k`: one for each integration, or for all."""
    terms = _coefficients(p)
    constants = array(0.0 if k is None else k, ndmin=1, device=terms.device)
    if m < 0 or (len(constants) < m and len(constants) != 1):
        raise ValueError(f"cannot integrate {m} times with {len(constants)} constants")
    for step in range(m):
        raised = terms / count_to(len(terms), terms.device)[::-1]
        terms = concat([raised, constants[step % len(constants), None]])
    return _like(terms, p)


def roots(p: ArrayLike) -> Array:
    """The roots, in no order. They are real if they all can be, so it waits."""
    terms = trim_zeros(_coefficients(p), "f")
    core = trim_zeros(terms, "b")  # Each zero at the end is a root at 0.
    core = cast(core, _dtypes.float64) if is_exact(core.dtype) else core
    found = zeros(0, device=core.device)
    if len(core) > 1:
        companion = eye(len(core) - 1, k=-1, dtype=core.dtype, device=core.device)
        companion[0] = -core[1:] / core[0]
        found = eigvals(companion)
        found = found if is_complex(core) or found.imag.any() else real(found)
    return pad(found, (0, len(terms) - len(core)))


class poly1d(Wrapper):
    """A polynomial to call and to compute with, from its coefficients, or with `r` its roots.

    Making one waits, to drop the leading zeros.
    """

    def __init__(self, c_or_r: ArrayLike, r: bool = False, variable: str | None = None) -> None:
        terms = _coefficients(c_or_r)
        if terms.ndim > 1:
            raise ValueError(f"a polynomial takes a vector, not shape {terms.shape}")
        if r:
            factors = ([1.0, -root] for root in terms)
            terms = functools.reduce(convolve, factors, ones(1, device=terms.device))
            terms = terms if terms.imag.any() else real(terms)
        terms = trim_zeros(terms, "f")
        self.coeffs = terms if terms.size > 0 else zeros_like(terms, shape=1)
        self.variable = variable or "x"

    c = coef = coefficients = property(lambda self: self.coeffs)
    o = order = property(lambda self: len(self.coeffs) - 1)
    r = roots = property(lambda self: roots(self.coeffs))

    def __call__(self, val: ArrayLike) -> Any:
        return polyval(self, val)

    def deriv(self, m: int = 1) -> "poly1d":
        """The `m`th derivative."""
        return poly1d(polyder(self.coeffs, m))

    def integ(self, m: int = 1, k: ArrayLike = 0) -> "poly1d":
        """polyint() of this polynomial."""
        return poly1d(polyint(self.coeffs, m, k))

    def __len__(self) -> int:
        return len(self.coeffs) - 1

    def __iter__(self) -> Iterator[Array]:
        return iter(self.coeffs)

    def __getitem__(self, power: int) -> Array:
        return self.coeffs[-1 - power] if 0 <= power <= len(self) else zeros_like(self.coeffs[0])

    def _elements(self) -> Array:
        return self.coeffs

    def __eq__(self, other: object) -> bool:
        return isinstance(other, poly1d) and array_equal(self.coeffs, other.coeffs)

    def __neg__(self) -> "poly1d":
        return poly1d(-self.coeffs)

    def __add__(self, other: ArrayLike) -> "poly1d":
        return poly1d(polyadd(self.coeffs, other))

    def __sub__(self, other: ArrayLike) -> "poly1d":
        return poly1d(polysub(self.coeffs, other))

    def __rsub__(self, other: ArrayLike) -> "poly1d":
        return -self + other

    def __mul__(self, other: ArrayLike) -> "poly1d":
        return poly1d(polymul(self.coeffs, other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, number: complex) -> "poly1d":
        return poly1d(self.coeffs / reshape(number, ()))

    def __pow__(self, n: int) -> "poly1d":
        if n < 0:
            raise ValueError(f"the power must not be negative, but is {n}")
        return functools.reduce(poly1d.__mul__, [self] * n, poly1d(1))

    def __repr__(self) -> str:
        return repr(np.poly1d(self.__array__()))

    def __str__(self) -> str:
        return str(np.poly1d(self.__array__(), variable=self.variable))
