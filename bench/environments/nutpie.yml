# nutpie, with models written in PyMC and compiled by numba.
name: peers-nutpie
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - nutpie[pymc]
