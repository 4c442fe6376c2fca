"""Hypothesis strategies for small arrays and their axes."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

REAL = ["?", "i1", "i4", "i8", "u1", "u8", "f2", "f4", "f8"]
ALL = [*REAL, "c8", "c16"]
SHAPES = hnp.array_shapes(min_dims=1, max_dims=3, min_side=0, max_side=4)
AXIS = st.integers(-3, 2)
AXES = st.none() | AXIS | st.lists(AXIS, max_size=2).map(tuple)


@st.composite
def small(draw, codes=ALL, shapes=SHAPES):
    """Few distinct values, so that there are ties and sums are exact."""
    dtype = np.dtype(draw(st.sampled_from(codes)))
    values = draw(hnp.arrays("i1", draw(shapes), elements=st.integers(0, 3), fill=st.nothing()))
    if dtype.kind == "c":
        values = values // 2 + 1j * (values % 2)
    return np.asarray(values - (dtype.kind in "if")).astype(dtype)
