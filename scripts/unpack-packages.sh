#!/bin/sh
# Usage: unpack-packages.sh FOLDER PACKAGE...
# Unpacks Debian's or Ubuntu's -dev packages into FOLDER, each with its library. apt checks their
# signatures. It needs no root, and changes nothing outside FOLDER, not even apt's lists.
set -eu
command -v apt-get >/dev/null || exit 1
folder=$1
shift
mkdir -p "$folder/lists/partial" "$folder/cache"
cd "$folder"

# An image's own settings may name hooks that clean the system's cache.
cat >apt.conf <<END
#clear APT::Update;
Dir::State::Lists "$PWD/lists";
Dir::Cache "$PWD/cache";
Acquire::Languages "none";
Acquire::Retries "1";
APT::Sandbox::User "$(id -un)";
END

echo "Fetching $*"
# One source that is out of order need not be the one with these packages.
apt-get -qq -c apt.conf update || true
apt-get -qq -c apt.conf download "$@"
for package in *.deb; do
    # The library is what it needs in its own version, as in "libjansson4 (= 2.14-2)".
    dpkg-deb --field "$package" Depends | tr , '\n' | sed -n 's/^ *\(.*\) (= \(.*\))$/\1=\2/p'
done >libraries.txt
xargs apt-get -qq -c apt.conf download <libraries.txt
for package in *.deb; do
    dpkg-deb --extract "$package" .
done
