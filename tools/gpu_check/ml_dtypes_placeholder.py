"""Lets the GPU check import farhand on a host that has torch, but no ml_dtypes and no network.

Farhand takes NumPy's bfloat16 from that package. The checks make no NumPy array of it.
"""

bfloat16 = "V2"
