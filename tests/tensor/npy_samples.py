"""Saves arrays in every way that NumPy can, and prints `variant plain` for each.

`plain` holds the same values, little-endian and in C order.
"""

import itertools
import sys
from pathlib import Path

import numpy as np

DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
SHAPES = [(), (0, 3), (5,), (2, 3, 4)]

folder = Path(sys.argv[1])
random = np.random.default_rng(1)
cases = [*itertools.product(DTYPES, SHAPES), ("f8", (300, 500))]
for number, (dtype, shape) in enumerate(cases):
    values = random.uniform(0, 100, shape) * (1 + 2j if dtype[0] == "c" else 1)
    array = np.asarray(values).astype(dtype)
    plain = folder / f"{number}.npy"
    np.save(plain, array)
    for version, order, endian in itertools.product((1, 2, 3), "CF", "<>"):
        variant = folder / f"{number}-{version}{order}{ord(endian)}.npy"
        with variant.open("wb") as file:
            stored = array.astype(array.dtype.newbyteorder(endian), order=order)
            np.lib.format.write_array(file, stored, version=(version, 0))
        print(variant, plain)
