#!/bin/sh
# Usage: build-bundle.sh FOLDER WHEEL PACKED_PLUGIN MOST_BYTES
# Makes FOLDER anew: bench/bundle.py as run.py, and the archives that it unpacks. Fails, and leaves
# no FOLDER, if that would hold more than MOST_BYTES.
set -eu
folder=$1
wheel=$2
plugin=$3
most=$4
root=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

if [ -e "$folder" ]; then
    rm -f "$folder/run.py" "$folder/files.tar.xz" "$folder/xla_cpu_pjrt.so.xz"
    rmdir "$folder" # and not whatever else is in it
fi

# Unpacked, the wheel needs no pip there, and xz makes it smaller than zip did.
mkdir "$work/bundle"
python3 -m zipfile --extract "$wheel" "$work/packages"
chmod +x "$work/packages/packtrain/bin/packtrain"
git -C "$root" describe --always --dirty >"$work/BUILD" 2>/dev/null || basename "$wheel" >"$work/BUILD"
tar --create --file "$work/files.tar" --owner=0 --group=0 --numeric-owner --exclude=__pycache__ \
    -C "$work" packages BUILD -C "$root" LICENSE bench tests/cli tests/references tests/fixtures
xz --x86 --lzma2=preset=6 --stdout "$work/files.tar" >"$work/bundle/files.tar.xz"
cp "$plugin" "$work/bundle/xla_cpu_pjrt.so.xz"
cp "$root/bench/bundle.py" "$work/bundle/run.py"

bytes=$(cat "$work"/bundle/* | wc -c)
if [ "$bytes" -gt "$most" ]; then
    echo "The bundle would hold $bytes bytes, and may hold $most" >&2
    exit 1
fi
mv "$work/bundle" "$folder"
echo "$folder holds $bytes bytes. Copy it to the machine, and there run: python3 $folder/run.py"
