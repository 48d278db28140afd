name: peers-nest
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - nest-simulator
