#!/bin/sh
# Usage: fuzz.sh BUILD SECONDS NAME
# Runs BUILD's libFuzzer target NAME, prints one line, and fails on a finding. The corpus, the log
# and any input at fault are kept in BUILD/runs/NAME.
set -eu
program=$1/tests/fuzz/fuzz_$3
kept=$1/runs/$3
dictionary=$(dirname "$0")/../tests/fuzz/dictionaries/$3.dict
[ -f "$dictionary" ] || dictionary=""

# A target that crashes cannot remove its own scratch files.
TMPDIR=$(mktemp -d -p /dev/shm 2>/dev/null || mktemp -d)
trap 'rm -rf "$TMPDIR"' EXIT
trap 'exit 1' HUP INT TERM
export TMPDIR FUZZ_SEEDS="$TMPDIR/seeds" UBSAN_OPTIONS=print_stacktrace=1
mkdir -p "$kept/corpus" "$FUZZ_SEEDS"

# max_len is FUZZ_INPUT_LIMIT of tests/fuzz/fuzz.h.
status=0
"$program" -max_total_time="$2" -max_len=12288 -timeout=25 -malloc_limit_mb=512 \
    -entropic_scale_per_exec_time=1 -print_final_stats=1 -artifact_prefix="$kept/" \
    ${dictionary:+"-dict=$dictionary"} "$kept/corpus" "$FUZZ_SEEDS" >"$kept/log" 2>&1 || status=$?

last() { sed -n "s/$1/\\1/p" "$kept/log" | tail -n 1; }
result="nothing found"
if [ "$status" -ne 0 ]; then
    input=$(last '.*Test unit written to \(.*\)')
    result="FAILED: see $kept/log${input:+, and repeat it with $program $input}"
fi
printf '%-12s %9s runs %6s edges  %s\n' "$3" "$(last '^stat::number_of_executed_units: *\(.*\)')" \
    "$(last '^#.* cov: \([0-9]*\) .*')" "$result"
[ "$status" -eq 0 ]
