# PyTorch 2.14: the headers for the wheel's other pair of libraries, and what
# install_test tries them in.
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
