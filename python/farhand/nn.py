"""The fused ops of neural networks. They take real numbers."""

import operator
from typing import Literal, NamedTuple

from ._core import Array, apply, apply_many
from ._operands import as_array
from ._types import ArrayLike

__all__ = ["gelu", "layer_norm", "softmax", "top_k"]


class TopKResult(NamedTuple):
    values: Array
    indices: Array


def softmax(x: ArrayLike, /, axis: int = -1) -> Array:
    """exp(x) over its sum along the axis, without overflow."""
    return apply("softmax", x, axis=operator.index(axis))


def layer_norm(
    x: ArrayLike,
    /,
    weight: ArrayLike | None = None,
    bias: ArrayLike | None = None,
    eps: float = 1e-5,
) -> Array:
    """(x - mean) / sqrt(variance + eps) * weight + bias, along the last axis.

    The weight and the bias are vectors of its length, or numbers.
    """
    weight = 1 if weight is None else weight
    bias = 0 if bias is None else bias
    return apply("layer_norm", as_array(x), weight, bias, axis=-1, epsilon=float(eps))


def gelu(x: ArrayLike, /, approximate: Literal["none", "tanh"] | bool = "none") -> Array:
    """x times the normal distribution function of x. "tanh", or True, is the form of GPT-2."""
    if approximate not in ("none", "tanh", False, True):
        raise ValueError(f'approximate must be "none" or "tanh", not {approximate!r}')
    return apply("gelu_tanh" if approximate in ("tanh", True) else "gelu", x)


def top_k(x: ArrayLike, /, k: int, axis: int = -1) -> TopKResult:
    """The `k` largest along the axis, largest first, and their indices.

    NaN counts as largest, and of equals the earlier comes first.
    """
    return TopKResult(*apply_many("top_k", x, k=operator.index(k), axis=operator.index(axis)))
