# TensorFlow, for its remote eager mode.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - tensorflow-cpu=2.19.1
