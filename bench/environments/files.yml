# The peers that read, write, draw and analyse recordings.
name: peers-files
channels:
  - conda-forge
dependencies:
  - python=3.12
  - numpy
  - scipy
  - numba
  - pandas
  - polars
  - h5py
  - netcdf4
  - xarray
  - matplotlib-base
  - pip
  - pip:
      - elephant
