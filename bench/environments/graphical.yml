# Exact inference in Bayesian networks, and the Kalman and hidden Markov filters.
name: peers-graphical
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  - pip:
      - hmmlearn
      - pgmpy>=1.1
      - statsmodels
