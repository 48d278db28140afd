# Sequential Monte Carlo with `particles`, which needs an older NumPy than the other peers.
name: peers-particles
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - particles
