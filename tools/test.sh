#!/usr/bin/env bash
# Installs what is missing, builds everything in build/, and runs every test.
#
#   tools/test.sh [CMAKE_OPTION]...
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source tools/packages.sh

install_packages "${product_packages[@]}" "${test_packages[@]}"
cmake -S . -B build -DCUBESIM_TESTS=ON "$@"
cmake --build build --config Release --parallel "$(nproc)"
ctest --test-dir build --build-config Release --parallel "$(nproc)" --output-on-failure \
  --no-tests=error
