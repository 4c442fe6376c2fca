"""Ordinary NumPy programs give NumPy's results, and their data stays on the worker."""

from collections import Counter

import numpy
import pytest

import farhand
from conftest import assert_same, total

# Each program gets 48 kB of normal numbers. It may fetch a few, to print them or to branch.
DATA = numpy.random.default_rng(0).normal(size=(1500, 4))
MOST_FETCHED_BYTES = 300


def logistic_regression(np, x):
    y = (x @ [1, -2, 0.5, 0] > 0).astype(int)
    x, w, losses = np.c_[np.ones(len(x)), x], np.zeros(5), []
    for _ in range(5):
        p = 1 / (1 + np.exp(-x.dot(w)))
        w -= x.T.dot(p - y) / y.size
        losses.append(-np.mean(np.log(np.where(y, p, 1 - p) + np.finfo(float).tiny)))
    correct = np.sum((p > 0.5) == y)
    correct /= len(y)
    print(f"loss {np.mean(losses):.4f}, accuracy {correct:.1%}")
    return w


def backpropagation(np, x):
    y, w1, w2 = x.argmax(1), x[:8].T.copy(), x[8:16].copy()
    for _ in range(3):
        hidden = np.maximum(0, x @ w1)
        scores = hidden @ w2
        p = np.exp(scores - scores.max(axis=1, keepdims=True))
        p /= p.sum(axis=1, keepdims=True)
        p[range(len(y)), y] -= 1
        back = p @ w2.T
        back[hidden <= 0] = 0
        for weights, slope in ((w1, x.T @ back), (w2, hidden.T @ p)):
            weights -= slope / len(x)
    return np.vstack([w1.T, w2])


def nearest_neighbours(np, x):
    labels = (x[:, 0] > 0).astype(int)
    nearest = np.argsort(np.linalg.norm(x - x[0], axis=1))[:5]
    print(["left", "right"][Counter(labels[nearest]).most_common(1)[0][0]])
    return nearest


def heat_equation(np, x):
    u, inner = np.asfortranarray(x.reshape(60, 100)), np.s_[1:-1, 1:-1]
    _, dx = np.linspace(0, 1, 60, retstep=True)
    for _ in range(3):
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        np.copyto(u[inner], u[inner] + dx * (around - 4 * u[inner]))
    return u


def edge_filter(np, x):
    kernel = np.outer([1, 2, 1], [1, 0, -1])
    image = np.pad(x.reshape(60, 100), 1, mode="edge")
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3))
    return np.hypot((windows * kernel).sum(axis=(2, 3)), np.tensordot(windows, kernel.T))


def moving_average(np, x):
    sums = np.cumsum(np.insert(x[:, 0], 0, 0))
    averages = (sums[20:] - sums[:-20]) / 20
    print(np.allclose(averages, np.convolve(x[:, 0], np.ones(20) / 20, mode="valid")))
    return averages


def kalman_filter(np, x):
    step, seen = np.array([[1, x[0, 0]], [0, 1]]), np.eye(1, M=2)
    state, spread, track = np.zeros(2), np.eye(2), []
    for z in x[:5, 1]:
        state, spread = step @ state, np.linalg.multi_dot([step, spread, step.T])
        gain = spread @ seen.T @ np.linalg.inv(seen @ spread @ seen.T + 1)
        state, spread = state + gain @ (z - seen @ state), spread - gain @ seen @ spread
        track.append([state[0], z, 0])
    return np.array(track)


def ridge_path(np, x):
    fits = []
    for penalty in np.geomspace(0.01, 100, 3):
        gram = x.T @ x
        gram.flat[::5] += penalty
        fits.append(np.linalg.solve(gram, x.T @ np.tanh(x[:, 0])))
    print(f"{np.linalg.cond(gram):.3f}")
    return np.mean(fits, axis=0)


def group_by(np, x):
    keys, values = x.argmax(1), x[:, 0]
    means = {key: values[keys == key].mean() for key in np.unique(keys)}
    print(round(means[2], 3))
    order = np.argsort(keys, kind="stable")
    return np.add.reduceat(values[order], np.r_[0, np.flatnonzero(np.diff(keys[order])) + 1])


def drawdown(np, x):
    prices = 100 * np.exp(np.cumsum(x[:, 0] / 100))
    falls = 1 - prices / np.maximum.accumulate(prices)
    end = np.argmax(falls)
    print(f"{falls[end]:.2%} from {np.argmax(prices[:end])} to {end:d}, now {prices[-1]:,.2f}")
    days = np.linspace(0, 1, len(prices))
    return np.poly1d(np.polyfit(days, prices, 2))(days)


@pytest.mark.parametrize(
    "program",
    [
        logistic_regression,
        backpropagation,
        nearest_neighbours,
        heat_equation,
        edge_filter,
        moving_average,
        kalman_filter,
        ridge_path,
        group_by,
        drawdown,
    ],
)
def test_program(program, session, capsys):
    expected, printed = program(numpy, DATA.copy()), capsys.readouterr().out
    before = total(session, "bytes_to_clients")
    actual = program(farhand, farhand.asarray(DATA))
    assert total(session, "bytes_to_clients") - before < MOST_FETCHED_BYTES
    assert capsys.readouterr().out == printed
    assert_same(actual, expected, tolerance=1e5)
