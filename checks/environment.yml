# For `./dev package`, `./dev fuzz` and `./dev bench csv`; too large to install for every build.
channels: [conda-forge]
dependencies:
  - python=3.12
  # Making the packages, and trying them.
  - rpm-tools
  - pip
  - ipython
  # The fuzzer.
  - clangxx=21
  - compiler-rt=21
  - gxx=14
  # The peer of the CSV benchmark.
  - pandas
