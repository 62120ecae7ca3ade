#!/usr/bin/env bash
# Build a wheel, install it outside the checkout on the latest Python, and run the smoke commands.
# Every extra but `optimize` comes with it, and no dependency that has a wheel may be compiled.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
uv=${UV:-uv}
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"

"$uv" venv --quiet --python 3.15 env
"$uv" build --quiet --python env/bin/python --out-dir dist "$root"
"$uv" pip install --quiet --python env/bin/python --only-binary :all: \
  "$(echo dist/*.whl)[calendars,cluster,lightgbm,pandas,yahoo]"
env/bin/python -c 'import distributed, exchange_calendars, lightgbm, pandas, yfinance'
env/bin/python -c 'from netedge.execution.loop import IS_COMPILED; assert IS_COMPILED'
"$root/scripts/smoke.sh" "$folder/env/bin/bt"
