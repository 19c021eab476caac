# For `./dev fuzz` and `./dev bench csv`; too large to install for every build.
channels: [conda-forge]
dependencies:
  - clangxx=21
  - compiler-rt=21
  - gxx=14
  - python=3.12
  - pandas
