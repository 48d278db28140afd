# Nengo, with SciPy for its faster solver.
name: peers-nengo
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy
  - scipy
  - pip
  - pip:
      - nengo==4.1.0
