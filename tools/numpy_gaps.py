"""Prints docs/numpy_gaps.md: the public names that NumPy has and Farhand lacks."""

import inspect
from collections.abc import Iterable

import numpy as np

import farhand


def row(title: str, names: Iterable[str], own: object) -> str:
    public = sorted(name for name in names if not name.startswith("_"))
    missing = [f"`{name}`" for name in public if not hasattr(own, name)]
    return f"| {title} | {len(public) - len(missing)} of {len(public)} | {', '.join(missing)} |"


def page() -> str:
    ufuncs = {name for name in np.__all__ if isinstance(getattr(np, name), np.ufunc)}
    functions = {name for name in np.__all__ if inspect.isroutine(getattr(np, name))} - ufuncs
    release = ".".join(np.__version__.split(".")[:2])
    lines = [
        "# What NumPy has and Farhand lacks",
        "",
        "<!-- Generated: python tools/numpy_gaps.py >docs/numpy_gaps.md -->",
        "",
        f"These are the names of NumPy {release} that Farhand does not have. To use one, fetch its",
        "inputs with `numpy.asarray(x)`, and bring its result back with `farhand.asarray()`.",
        "A name that Farhand has may [lack some arguments](numpy.md#differences-from-numpy).",
        "",
        "| Kind | Farhand has | It lacks |",
        "|---|---|---|",
        row("Ufuncs", ufuncs, farhand),
        row("Other functions", functions, farhand),
        row("Types, constants and modules", set(np.__all__) - ufuncs - functions, farhand),
        row("Attributes of an array", dir(np.ndarray), farhand.Array),
        row("`linalg`", np.linalg.__all__, farhand.linalg),
        row("`fft`", np.fft.__all__, farhand.fft),
        row("`random`", np.random.__all__, farhand.random),
        row("Attributes of a `Generator`", dir(np.random.Generator), farhand.random.Generator),
    ]
    return "\n".join(lines)


if __name__ == "__main__":
    print(page())
