#!/usr/bin/env bash
# A reduced run, a sweep and a report with the `bt` that is named, in a folder of their own.
set -euo pipefail
bt=$1
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
unset BT_RUNS_DIR

"$bt" init
"$bt" run configs/etfs.yaml --max-symbols 20 --max-folds 2 --no-cache
"$bt" sweep --cost-bps 5,10,20 --no-cache
"$bt" report
