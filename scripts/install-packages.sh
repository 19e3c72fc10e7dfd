#!/bin/sh
# Usage: install-packages.sh build|test|test-install|lint|fuzz...
# Installs the Debian or Ubuntu packages that these uses lack. Does nothing if none is missing.
set -eu
missing=""

# need PACKAGE CHECK...
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}

for use in "$@"; do
    case $use in
    build)
        need build-essential command -v "${CC:-cc}"
        need cmake command -v cmake
        need pkg-config command -v pkg-config
        need python3-pip python3 -m pip --version
        need libjansson-dev pkg-config --exists jansson
        need libssl-dev pkg-config --exists libcrypto
        need libcurl4-openssl-dev pkg-config --exists libcurl
        need libpcre2-dev pkg-config --exists libpcre2-8
        need libutf8proc-dev pkg-config --exists libutf8proc
        need libxxhash-dev pkg-config --exists libxxhash
        need libzip-dev pkg-config --exists libzip
        need zlib1g-dev pkg-config --exists zlib
        ;;
    test)
        need libcmocka-dev pkg-config --exists cmocka
        need python3-venv python3 -c "import ensurepip"
        ;;
    test-install)
        need git command -v git
        need openssl command -v openssl
        ;;
    lint)
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        ;;
    fuzz)
        need clang command -v clang
        need libclang-rt-dev sh -c 'ls "$(clang -print-runtime-dir)"/libclang_rt.fuzzer*'
        ;;
    *)
        echo "usage: $0 build|test|test-install|lint|fuzz..." >&2
        exit 2
        ;;
    esac
done

[ -n "$missing" ] || exit 0
if ! command -v apt-get >/dev/null; then
    echo "Please install your system's equivalents of:$missing" >&2
    exit 1
fi
echo "Installing:$missing"
as_root=""
[ "$(id -u)" -eq 0 ] || as_root=sudo
$as_root apt-get -qq update
# shellcheck disable=SC2086 # $missing is a list of words
$as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
