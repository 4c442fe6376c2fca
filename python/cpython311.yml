# The headers for the wheel's extension for CPython 3.11.
name: farhand-cpython311
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
