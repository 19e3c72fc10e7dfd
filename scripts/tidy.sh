#!/bin/sh
# Usage: tidy.sh BUILD FILE
# Runs clang-tidy, which is silent unless it fails. One file at a time: version 14 carries state
# from one file into the next, and then reports faults that depend on their order.
if ! output=$(clang-tidy --quiet -p "$1" "$2" 2>&1); then
    printf 'clang-tidy failed on %s:\n%s\n' "$2" "$output" >&2
    exit 1
fi
