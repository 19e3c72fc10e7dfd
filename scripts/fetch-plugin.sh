#!/bin/sh
# Usage: fetch-plugin.sh cpu|tpu|oldest-tpu FOLDER
# Downloads a PJRT plugin's wheel, which pip checks against the pinned hash, and unpacks the
# plugin (and for the CPU, the PJRT header) into FOLDER.
set -eu
kind=$1
folder=$2
pins=$(dirname "$0")/../requirements/$kind-plugin.txt
python=${PYTHON:-python3}

case $kind in
cpu)
    tags=""
    members="xla_plugins/xla_cpu_pjrt/include/pjrt_c_api.h xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"
    ;;
tpu | oldest-tpu)
    # libtpu.so needs no Python, so one pinned wheel serves every interpreter.
    tags="--python-version 3.11 --platform manylinux_2_31_x86_64"
    members="libtpu/libtpu.so"
    ;;
*)
    echo "usage: $0 cpu|tpu|oldest-tpu FOLDER" >&2
    exit 2
    ;;
esac

mkdir -p "$folder"
work=$(mktemp -d "$folder/fetch.XXXXXX")
trap 'rm -rf "$work"' EXIT
echo "Fetching the $kind plugin"
# shellcheck disable=SC2086 # $tags is a list of words
"$python" -m pip download --quiet --disable-pip-version-check --no-deps --only-binary :all: \
    --require-hashes --requirement "$pins" --dest "$work" $tags
"$python" -m zipfile --extract "$work"/*.whl "$work"
for member in $members; do
    mv "$work/$member" "$folder/"
done
