# Brian 2, with the compiler that builds its standalone code.
name: peers-brian
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cxx-compiler
  - make
  - pip
  - pip:
      - brian2
