# metadpy, for its maximum-likelihood fit of meta-d'.
name: peers-metadpy
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - arviz<1
      - metadpy==0.1.2
