# PyTorch 2.14: the headers for the wheel's other pair of libraries, and the
# other end in the test of a client and a worker whose versions differ.
name: farhand-torch214
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - numpy=2.5
  - ml_dtypes=0.5
  - tqdm=4.70
