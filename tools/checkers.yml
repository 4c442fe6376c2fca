# The linters, and the Clang that builds the fuzzers. They are about a gigabyte,
# so they stand apart from environment.yml, and are installed only when used.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - buildifier=8.5.1
  - clang-tools=22.1
  - ruff=0.15
  - mypy=1.19
  - python=3.12
  - shellcheck=0.11.0
  # Clang and libFuzzer. clang-tidy also takes its built-in headers from here.
  - clang=22.1
  - clangxx=22.1
  - compiler-rt=22.1
  # Clang uses this C and C++ library. Keep them as in environment.yml.
  - gxx_linux-64=14.4
  - sysroot_linux-64=2.28
