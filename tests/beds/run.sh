#!/bin/bash
# Runs tests/clusters in each test bed, and takes the beds down again. A bed that cannot start is a failure.
#   run.sh [BED...] [-- PYTEST_ARGUMENT...]    BED is kubernetes, ssh, slurm or slurm-accounting; by default all
set -uo pipefail
cd "$(dirname "$(realpath "$0")")/../.." || exit

beds=()
while (($#)) && [[ $1 != -- ]]; do beds+=("$1") && shift; done
((${#beds[@]})) || beds=(kubernetes ssh slurm slurm-accounting)
arguments=("${@:2}")
work=$(mktemp -d /tmp/trimtab-beds.XXXXXX)

# The tests mostly wait, so there are more workers than cores.
test_in() {
  local name=$1 bed=${1%-accounting} dir=$work/$1 accounting=0 choice=(-n 4 --dist worksteal)
  [[ $name == "$bed" ]] || accounting=1 choice=(-k 'forgotten or test_slurm_accounting')
  if ! ACCOUNTING=$accounting "tests/beds/$bed.sh" up "$dir"; then
    tail -n 20 "$dir"/log/*
    return 1
  fi
  "tests/beds/$bed.sh" exec "$dir" -- env TRIMTAB_BED_DIR="$dir" pytest -q -p no:cacheprovider tests/clusters \
    --bed "$bed" --basetemp "$work/tmp-$name" "${choice[@]}" "${arguments[@]}"
}

take_down() { [[ ! -d $work/$1 ]] || "tests/beds/${1%-accounting}.sh" down "$work/$1"; }

# Each bed's output is shown in one piece, since two lanes run side by side.
lane() {
  local name status=0
  for name in "$@"; do
    test_in "$name" >"$work/$name.log" 2>&1 || status=1
    take_down "$name" || status=1
    printf '=== %s, done after %s s\n%s\n' "$name" $SECONDS "$(<"$work/$name.log")"
  done
  return $status
}

# shellcheck disable=SC2317 # the trap calls it
finish() {
  local name
  for name in "${beds[@]}"; do take_down "$name"; done
  rm -rf --one-file-system "$work"
}
trap finish EXIT

lane "${beds[0]}" &
first=$!
trap 'kill $first; exit 130' INT TERM
lane "${beds[@]:1}"
status=$?
wait $first || status=1
exit $status
