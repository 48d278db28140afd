# NumPyro on JAX.
name: peers-numpyro
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jax
  - jaxlib=*=cpu*
  - numpyro
