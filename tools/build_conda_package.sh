#!/usr/bin/env bash
# usage: build_conda_package.sh BUILD CHANNEL [ARGS]
# Packages a build that was made in the active environment into the folder CHANNEL. ARGS go to rattler-build.
set -euo pipefail

BNM_BUILD=$(realpath "$1")
BNM_VERSION=$("$BNM_BUILD/bin/bnmc" --version | cut -d ' ' -f 2)
export BNM_BUILD BNM_VERSION

# Each installed package has a record named NAME-VERSION-BUILD.json.
versions=$BNM_BUILD/conda_versions.yaml
basename -a "$CONDA_PREFIX"/conda-meta/*.json | sed -E 's/(.*)-(.*)-.*/\1: ["\2"]/' >"$versions"

exec rattler-build build --recipe "$(dirname "$0")/../conda" --variant-config "$versions" --channel conda-forge \
  --output-dir "$2" "${@:3}"
