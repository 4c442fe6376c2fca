import math

import numpy as np
import pytest

import farhand as fh
from conftest import assert_same
from farhand import nn

pytestmark = pytest.mark.usefixtures("session")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exp_and_tanh_are_accurate_over_the_whole_range(dtype):
    limits = np.finfo(dtype)
    top, bottom = np.log(limits.max), np.log(limits.smallest_subnormal)
    edges = [0.0, -0.0, np.inf, -np.inf, np.nan, limits.max, limits.min, limits.tiny, 1e-20]
    x = np.concatenate([np.linspace(bottom - 3, top + 3, 20001), np.linspace(-1, 1, 999), edges])
    x = x.astype(dtype)
    for name in ("exp", "tanh"):
        actual = np.asarray(getattr(fh, name)(fh.asarray(x)))
        expected = getattr(np, name)(x.astype(np.longdouble)).astype(dtype)
        np.testing.assert_allclose(actual, expected, 4 * limits.eps, limits.smallest_subnormal)
        assert np.array_equal(np.signbit(actual[x == 0]), np.signbit(expected[x == 0]))
        assert_same(getattr(fh, name)(fh.asarray(x)[::-3]), actual[::-3])


def test_a_result_that_outgrows_the_cache_is_whole():
    x = np.arange((4 << 20) + 70_001, dtype=np.float64)
    assert_same(fh.asarray(x) - fh.asarray(x[::-1]), x - x[::-1])


def test_gelu_has_both_forms_and_their_limits():
    x = np.linspace(-9, 9, 101)
    exact = [v * math.erfc(-v / math.sqrt(2)) / 2 for v in x]
    rough = x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))) / 2
    assert_same(nn.gelu(x), exact, 4)
    assert_same(nn.gelu(x, approximate="tanh"), rough, 16)
    for form in ("none", "tanh"):
        assert_same(nn.gelu([-np.inf, -1e200, np.inf, np.nan], form), [0, 0, np.inf, np.nan])
    with pytest.raises(ValueError, match="'fast'"):
        nn.gelu(x, "fast")


@pytest.mark.parametrize("dtype", [fh.bfloat16, fh.float32])
def test_softmax_takes_large_and_masked_scores(dtype):
    scores = fh.asarray([[1e30, 1e30, -np.inf], [-np.inf] * 3, [0, np.nan, 0]], dtype=dtype)
    expected = np.array([[0.5, 0.5, 0], [np.nan] * 3, [np.nan] * 3], np.float32)
    assert_same(fh.astype(nn.softmax(scores), fh.float32), expected)
    assert_same(fh.astype(nn.softmax(scores.T, axis=0), fh.float32), expected.T)


def test_layer_norm_survives_a_large_mean():
    x = fh.asarray([[1e6 + 1, 1e6 - 1]], dtype=fh.float32)
    assert_same(nn.layer_norm(x, eps=0), np.float32([[1, -1]]))
    assert_same(nn.layer_norm(x, np.float32([2, 3]), 1, eps=0), np.float32([[3, -2]]))
    with pytest.raises(ValueError, match="epsilon"):
        nn.layer_norm(x, eps=-1)


def test_top_k_puts_nan_and_the_earlier_of_equals_first():
    values, indices = nn.top_k([[2, 5, np.nan, 5, 1]], 3)
    assert_same(values, [[np.nan, 5, 5]])
    assert_same(indices, [[2, 1, 3]])


def test_sort_keeps_the_order_of_zeros():
    zeros = np.random.default_rng(1).choice([0.0, -0.0], 999)
    assert np.array_equal(np.signbit(np.asarray(fh.sort(fh.asarray(zeros)))), np.signbit(zeros))
