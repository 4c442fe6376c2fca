# Ray, for its actors.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - ray-core=2.54.0
  - numpy
