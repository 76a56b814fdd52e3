#!/usr/bin/env bash
# Builds the Python package's wheel, and tests it. Arguments are passed to pytest.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/python-env.sh

build_directory=$(mktemp -d)
trap 'rm -rf "$build_directory"' EXIT

pip wheel --no-deps --wheel-dir "$build_directory" .
wheel=$(echo "$build_directory"/tunereg-*.whl)
if [ "$(wc -c <"$wheel")" -ge 10000000 ]; then
  echo "the wheel is not under 10 MB" >&2
  exit 1
fi

pip install --no-compile --target "$build_directory/site" "$wheel"
OMP_NUM_THREADS=1 PYTHONPATH="$build_directory/site" python -m pytest -q "$@"
