# PyTorch, for its RPC and for transformers.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - transformers=5.17
