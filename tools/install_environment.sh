#!/usr/bin/env bash
# usage: install_environment.sh LIST PREFIX
# Creates or updates the conda environment at PREFIX with the first installer that this machine has.
set -euo pipefail

list=$1
prefix=$2
stamp=$prefix/installed.yml

install_with_rattler() {
  local packages=$prefix-installer
  python3 -m pip install --quiet --upgrade --target "$packages" 'py-rattler>=0.28,<0.29' pyyaml
  PYTHONPATH=$packages python3 "$(dirname "$0")/install_with_rattler.py" "$list" "$prefix"
}

# Another run may have done the work while this one waited for its turn.
if cmp -s "$list" "$stamp"; then
  exit
fi

echo "Installing the packages of $list into $prefix"
if [[ -f $prefix/conda-meta/history ]]; then
  micromamba_verb=install conda_verb=update
else
  micromamba_verb=create conda_verb=create
fi

if command -v micromamba >/dev/null; then
  micromamba "$micromamba_verb" --yes --quiet --prefix "$prefix" --file "$list"
elif conda=$(command -v mamba || command -v conda); then
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$conda" env "$conda_verb" --prefix "$prefix" --file "$list"
elif python3 -m pip --version >/dev/null 2>&1; then
  install_with_rattler
else
  echo "error: setting up needs micromamba, mamba, conda, or Python 3 with pip" >&2
  exit 1
fi
cp "$list" "$stamp"
