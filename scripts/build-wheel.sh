#!/bin/sh
# Usage: build-wheel.sh FOLDER GLIBC
# Puts an sdist into FOLDER, and a wheel built from it that holds the libraries it needs and their
# licences. Fails if anything in it needs a newer glibc than GLIBC, such as 2_35. Needs Debian or
# Ubuntu, and the tools of requirements/wheel.txt on the PATH.
set -eu
folder=$1
glibc=$2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

# Shows a command's output only if it fails.
quietly() {
    "$@" >"$work/log" 2>&1 || { cat "$work/log" >&2 && exit 1; }
}

# add_licence LIBRARY FOLDER
add_licence() {
    original=$(basename "$1" | sed 's/-[0-9a-f]\{8\}\././') # auditwheel adds a hash to the name
    owner=$(dpkg-query --search "*/$(cc -print-multiarch)/$original")
    package=${owner%%: *}
    notice=/usr/share/doc/${package%:*}/copyright
    cp "$notice" "$2/${package%:*}.txt"
    dpkg-query --show --showformat "$original\\t\${Package}\\t\${source:Package}=\${source:Version}\\n" \
        "$package" >>"$2/SOURCES.txt"
}

# add_licences UNPACKED_WHEEL
add_licences() {
    licences=$(echo "$1"/*.dist-info)/licenses/bundled
    mkdir -p "$licences"
    # The notices refer to these texts.
    cp -RL /usr/share/common-licenses "$licences"
    # shellcheck disable=SC1091 # the system's file
    cat >"$licences/SOURCES.txt" <<END
packtrain.libs holds these libraries of $(. /etc/os-release && echo "$PRETTY_NAME"), with only their
names and search paths changed. Each line gives a library, the package whose notice is in this
folder, and the argument of \`apt-get source\` that fetches its source code.

END
    for library in "$1"/packtrain.libs/*; do
        add_licence "$library" "$licences"
    done
}

quietly python -m build --outdir "$work/built" "$(dirname "$0")/.."
quietly auditwheel repair --plat "manylinux_${glibc}_$(uname -m)" --wheel-dir "$work/repaired" \
    "$work"/built/*.whl
quietly wheel unpack --dest "$work/unpacked" "$work"/repaired/*.whl
add_licences "$work"/unpacked/*

mkdir -p "$folder"
rm -f "$folder"/packtrain-*.whl "$folder"/packtrain-*.tar.gz
quietly wheel pack --dest-dir "$folder" "$work"/unpacked/*
mv "$work"/built/*.tar.gz "$folder"
ls "$folder"/packtrain-*
