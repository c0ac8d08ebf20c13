#!/usr/bin/env bash
# Each detector family on the GPU against the CPU, then the speed rows. It downloads nothing.
set -euo pipefail
cd "$(dirname "$0")/.."
PYTHON=${PYTHON:-python}

"$PYTHON" -c 'import sys, torch; sys.exit(None if torch.cuda.is_available() else "torch finds no GPU to check.")'
MMDA_GPU_CHECK=1 OMP_NUM_THREADS=1 "$PYTHON" -m pytest -q -n auto --maxprocesses 12 tests/gpu "$@"
"$PYTHON" tools/benchmarks/speed.py --jobs train predict --cases small fpn --untrained
