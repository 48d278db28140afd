# ANNarchy, with the tools that build its generated code.
name: peers-annarchy
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cxx-compiler
  - cmake
  - make
  - pip
  - pip:
      - ANNarchy
