# Brian 2, with the compiler that builds its standalone code.
name: peers-brian
channels:
  - conda-forge
  - nodefaults
dependencies:
  - brian2
  - numpy<2.4 # Brian 2.8 does not import with NumPy 2.5.
