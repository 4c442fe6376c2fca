# PyTorch 2.13: the headers for one pair of the wheel's libraries, and what the
# tests of farhand.torch run in. PyTorch's protobuf differs from the build's, so
# it cannot be in environment.yml.
name: farhand-torch213
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pytorch-cpu=2.13.0
  - numpy=2.5
  - ml_dtypes=0.5
  - tqdm=4.70
  - hypothesis=6.170
  - pytest=9.1
  - transformers=5.17
