#!/bin/sh
# Usage: tests/tsan.sh [PYTEST ARGUMENTS]    Drives the binary that `make tsan` builds, and fails on any report.
# The default tests are those whose work crosses threads: suggestions, checkpoints, hashing, pipelines and the server.
set -eu
cd "$(dirname "$0")/.."
[ $# -gt 0 ] || set -- tests/e2e/test_api.py tests/e2e/test_checkpoints.py tests/e2e/test_own_algorithms.py \
  tests/e2e/test_pipeline_running.py tests/e2e/test_population.py tests/e2e/test_steering.py

# Agents have no stderr that a test would see, so every process reports into a file.
reports=$PWD/build/tsan/reports
rm -rf "$reports"
mkdir "$reports"
status=0
# g++ 12's runtime cannot cope with the wide address randomisation of recent kernels.
TRIMTAB_BIN=$PWD/build/tsan/bin/trimtab TSAN_OPTIONS=log_path=$reports/tsan setarch -R pytest -q "$@" || status=$?
for report in "$reports"/*; do
  [ ! -e "$report" ] || { cat "$report"; status=1; }
done
exit $status
