#!/usr/bin/env bash
# Installs what is missing, builds build/cubesim, and runs a matmul with a trace.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source tools/packages.sh

install_packages "${product_packages[@]}"
cmake -S . -B build >&2
cmake --build build --config Release --parallel "$(nproc)" --target cubesim_cli >&2

run=(build/cubesim run matmul --m 1024 --n 1024 --k 1024 --trace build/matmul-trace.json)
printf '\n$ %s\n' "${run[*]}"
"${run[@]}"
build/cubesim trace view "${run[-1]}" --output build/matmul-trace.html >&2
printf '\nTo see where the time went, open %s in a browser.\n' "$PWD/build/matmul-trace.html"
