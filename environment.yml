# Everything that builds and tests Farhand. tools/bazel creates this environment
# on first use, and again whenever this file changes. The linters and Clang are
# in tools/checkers.yml.
name: farhand
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain. This Bazel pins the gRPC below; Bazel 9 drops WORKSPACE.
  - bazel=7.7.1
  - openjdk=21
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
  - pkg-config=0.29.2
  # Libraries.
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  - libabseil=20260107.1
  - openblas=0.3.34
  - libhwy=1.4.0
  - nlohmann_json=3.12.0
  - prometheus-cpp=1.3.0
  - gtest=1.18.0
  - zstd=1.5
  # The Python package, and what packs it.
  - python=3.12
  - nanobind=2.12
  - numpy=2.5
  - ml_dtypes=0.5
  - tqdm=4.70
  - patchelf=0.19
  - wheel=0.48
  # Python tests. The demo's data set also comes from scikit-learn.
  - scikit-learn=1.9
  - pytest=9.1
  - hypothesis=6.170
  - einops=0.8
  - safetensors=0.8
