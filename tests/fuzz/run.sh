#!/bin/sh
# Usage: tests/fuzz/run.sh [SECONDS [TARGET...]]    Fuzzes each reader for that long (60). `make fuzz` builds it first.
# What it finds lands in build/fuzz/findings. Mend the fault, and keep the file in inputs/TARGET under a telling name.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
build=$here/../../build/fuzz
seconds=${1:-60}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- $(ls "$here/inputs")

failed=""
for target; do
  mkdir -p "$build/corpus/$target" "$build/findings"
  # Unpacking syncs each tree, which costs nothing in memory.
  FUZZ_TARGET=$target TMPDIR=/dev/shm "$build/bin/fuzz" -max_total_time="$seconds" -max_len=4096 -timeout=10 \
    -dict="$here/words.dict" -verbosity=0 -print_funcs=0 -print_final_stats=1 -artifact_prefix="$build/findings/$target-" \
    "$build/corpus/$target" "$here/inputs/$target" || failed="$failed $target"
done
[ -z "$failed" ] || { echo "Faults were found in:$failed" >&2; exit 1; }
