"""Compares lines of code in which `np` is NumPy and then Farhand."""

import pytest

from conftest import assert_agrees


def cases(text):
    """Runs a test once for each line, which it gets as `expression`."""
    return pytest.mark.parametrize(
        "expression", [line.strip() for line in text.strip().split("\n")]
    )


def check(expression, tolerance=64, **values):
    def evaluate(namespace, *inputs):
        result = eval(expression, {"np": namespace, **dict(zip(values, inputs, strict=True))})
        return tuple(result) if isinstance(result, list) else result

    assert_agrees(evaluate, *values.values(), tolerance=tolerance)


def check_effect(statements, x):
    """Compares what the statements leave in a copy of `x`."""

    def run(namespace, x):
        variables = {"np": namespace, "x": x.copy()}
        exec(statements, variables)
        return variables["x"]

    assert_agrees(run, x)
