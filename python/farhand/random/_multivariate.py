"""Distributions of vectors, which lie along the result's last axis."""

import warnings
from typing import Any, Literal

import numpy as np

from .. import linalg
from .._core import Array, apply
from .._creation import zeros
from .._dtypes import int64
from .._joining import concat, stack
from .._types import ArrayLike, DeviceLike, Ints
from ._draw import (
    NOT_NEGATIVE,
    PROBABILITY,
    Draw,
    Source,
    device_for,
    result_shape,
    shape_of,
    values_of,
)


def _root(cov: Any, method: str) -> Any:
    """A matrix r with r @ r.T == cov, if there is one. It is computed where `cov` is."""
    algebra: Any = linalg if isinstance(cov, Array) else np.linalg
    if method == "cholesky":
        return algebra.cholesky(cov)
    if method == "eigh":
        values, vectors = algebra.eigh(cov)
    else:
        vectors, values, _ = algebra.svd(cov)
    return vectors * abs(values) ** 0.5


def _split(draw: Draw, trials: Array, chances: Array) -> Array:
    """Deals the trials out between halves, then quarters and so on, with a few ops a level."""
    batch, outcomes = draw.shape, chances.shape[-1]
    padding = max(2, 1 << (outcomes - 1).bit_length()) - outcomes
    levels = [concat([chances, zeros((*chances.shape[:-1], padding), device=draw.device)], axis=-1)]
    while levels[-1].shape[-1] > 1:
        levels.append(levels[-1][..., ::2] + levels[-1][..., 1::2])
    counts = trials[..., None]
    for parts, wholes in zip(levels[-2::-1], levels[:0:-1], strict=True):
        draw.shape = (*batch, wholes.shape[-1])
        left = draw.binomial(counts, parts[..., ::2] / wholes)
        counts = stack([left, counts - left], axis=-1).reshape(*batch, parts.shape[-1])
    return counts[..., :outcomes]


class Multivariate(Source):
    def multivariate_normal(
        self,
        mean: ArrayLike,
        cov: ArrayLike,
        size: Ints | None = None,
        check_valid: Literal["warn", "raise", "ignore"] = "warn",
        tol: float = 1e-8,
        *,
        method: Literal["svd", "eigh", "cholesky"] = "svd",
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal vectors with this mean and covariance.

        If `cov` is on a worker, "warn" checks nothing, since a warning would have to wait.
        """
        if method not in ("svd", "eigh", "cholesky"):
            raise ValueError(f'method must be "svd", "eigh" or "cholesky", not {method!r}')
        if check_valid not in ("warn", "raise", "ignore"):
            raise ValueError(
                f'check_valid must be "warn", "raise" or "ignore", not {check_valid!r}'
            )
        centre, matrix = values_of(mean), values_of(cov)
        if centre.ndim != 1 or matrix.shape != centre.shape * 2:
            raise ValueError(
                f"mean must be a vector and cov a square matrix of its length, not of shapes "
                f"{centre.shape} and {matrix.shape}"
            )
        draw = Draw(self._stream, result_shape(size) + centre.shape, device_for(device, mean, cov))
        root = _root(matrix, method)
        can_warn = check_valid == "warn" and not isinstance(matrix, Array)
        if method != "cholesky" and (can_warn or check_valid == "raise"):
            scale = abs(matrix.diagonal()) ** 0.5
            bad = abs(root @ root.T - matrix) > tol * (1 + scale[:, None] * scale)
            message = "cov is not symmetric and positive semidefinite"
            if check_valid == "raise":
                draw.refuse(bad, message)
            elif bad.any():
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return draw.normal() @ draw.place(root).T + draw.place(centre)

    def dirichlet(
        self, alpha: ArrayLike, size: Ints | None = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Vectors that sum to 1, with mean alpha / sum(alpha)."""
        if len(line := shape_of(alpha)) != 1:
            raise ValueError(f"alpha must be a vector, not of shape {line}")
        draw = Draw(self._stream, result_shape(size) + line, device_for(device, alpha))
        logs = draw.log_gamma(draw.parameter(alpha, "alpha", NOT_NEGATIVE))
        return apply("softmax", logs, axis=-1)

    def multinomial(
        self,
        n: ArrayLike,
        pvals: ArrayLike,
        size: Ints | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """How often each outcome comes in `n` trials. The last gets the chance that is left."""
        chances = values_of(pvals)
        if chances.ndim == 0 or chances.shape[-1] == 0:
            raise ValueError("the last axis of pvals must have at least one element")
        batch = result_shape(size, shape_of(n), chances.shape[:-1])
        draw = Draw(self._stream, batch, device_for(device, n, pvals))
        draw.refuse(PROBABILITY.is_broken(chances), f"pvals must be {PROBABILITY.wanted}")
        rest = 1 - chances[..., :-1].sum(axis=-1, keepdims=True)
        draw.refuse(rest < -1e-12, "sum(pvals[:-1]) must be at most 1")
        trials = draw.parameter(n, "n", NOT_NEGATIVE, int64)
        last = apply("maximum", draw.place(rest), 0)
        return _split(draw, trials, concat([draw.place(chances)[..., :-1], last], axis=-1))
