# The peers that run on JAX, numba or NumPy.
name: peers-jax
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - jax
  - jaxlib=*=cpu*
  - numba
  - numpy
  - scipy
