#!/usr/bin/env bash
# usage: lint.sh check | format
# Covers every file that git tracks or would track. Run it through ./dev, which provides the tools.
set -euo pipefail
cd "$(dirname "$0")/.."

# Runs a command on the files that match the git pathspecs before `--`.
on_files() {
  local patterns=() files=() file
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  shift
  while IFS= read -r -d '' file; do
    if [[ -f $file ]]; then files+=("$file"); fi
  done < <(git ls-files -z --cached --others --exclude-standard -- "${patterns[@]}")
  if ((${#files[@]})); then "$@" "${files[@]}"; fi
}

# Headers are checked through the sources that include them.
# shellcheck disable=SC2329 # Called through on_files.
tidy() {
  run-clang-tidy -quiet -hide-progress -p build -j "$CMAKE_BUILD_PARALLEL_LEVEL" "${@/#/^$PWD/}"
}

if [[ $1 == format ]]; then
  on_files '*.cpp' '*.h' -- clang-format -i
  ruff check --quiet --select I --fix
  ruff format --quiet
  exit
fi

# Every linter runs, so that one pass shows all there is to fix.
status=0
on_files '*.cpp' '*.h' -- clang-format --dry-run --Werror || status=1
ruff format --quiet --check || status=1
ruff check --quiet || status=1
# The peers' scripts run in environments of their own, whose packages mypy cannot see.
on_files '*.py' ':!tests/' ':!bench/peers/' ':!bench/features/' -- mypy || status=1
on_files '*.sh' dev .ci/run -- shellcheck || status=1
on_files '*.cpp' -- tidy || status=1
exit "$status"
