#!/usr/bin/env bash
# usage: reuse_object.sh BUILD COMPILER ARGS...
# A compiler launcher that takes the object of the same name from another build of the same sources, if it has one.
set -euo pipefail

build=$1
shift
object='' dependencies='' flag=''
for word; do
  case $flag in
    -o) object=$word ;;
    -MF) dependencies=$word ;;
  esac
  flag=$word
done
if [[ ! -f $build/$object ]]; then exec "$@"; fi
cp "$build/$object" "$object"
echo "$object:" >"$dependencies"
