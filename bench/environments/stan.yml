# CmdStan, with the compiler that builds its models.
name: peers-stan
channels:
  - conda-forge
dependencies:
  - python=3.12
  - cmdstan
  - cmdstanpy
