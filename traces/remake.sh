#!/usr/bin/env bash
# Remakes the example traces, here or in FOLDER. CUBESIM names the command, if not build/cubesim.
#
#   traces/remake.sh [FOLDER]
set -euo pipefail
here=$(dirname "$(realpath "$0")")
cubesim=${CUBESIM:-$here/../build/cubesim}
folder=${1:-$here}

trace() {
  "$cubesim" run "${@:2}" --timing-only --trace "$folder/$1.json.gz" >/dev/null
}

# On a chip cut down to two cores, to keep the files small.
product=(matmul --m 256 --n 512 --k 1024 --chip.cube_cores 2)
trace matmul_single_buffered "${product[@]}" --l1-stages 1 --l0-stages 1
trace matmul_double_buffered "${product[@]}"
trace attention attention --heads 1 --seq-q 256 --seq-kv 512 --chip.cube_cores 2
