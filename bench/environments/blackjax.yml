# BlackJAX's samplers and approximations.
name: peers-blackjax
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - jax
  - jaxlib=*=cpu*
  - pip
  - pip:
      - blackjax
