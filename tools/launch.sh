#!/usr/bin/env bash
# launch.sh PROCESSES TOOL [arguments]: run a tool of this folder under torchrun.
# Across nodes, set NNODES, NODE_RANK, MASTER_ADDR and PORT, as with MMDetection.
set -euo pipefail
tools=$(cd "$(dirname "$0")" && pwd)

# An activated environment comes first, then the one that `make setup` builds.
python=python3
if [ -z "${VIRTUAL_ENV:-}${CONDA_PREFIX:-}" ] && [ -x "$tools/../.venv/bin/python" ]; then
    python=$tools/../.venv/bin/python
fi

if [ "${NNODES:-1}" = 1 ] && [ -z "${PORT:-}" ]; then
    nodes=(--standalone)  # picks a free port
else
    nodes=(--nnodes="${NNODES:-1}" --node-rank="${NODE_RANK:-0}"
           --master-addr="${MASTER_ADDR:-127.0.0.1}" --master-port="${PORT:-29500}")
fi
exec "${PYTHON:-$python}" -m torch.distributed.run "${nodes[@]}" --nproc-per-node="$1" \
    "$tools/$2" "${@:3}" --launcher pytorch
