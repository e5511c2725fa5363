#!/usr/bin/env bash
# Checks the format of C++ files and runs clang-tidy on them. It needs build/ to be configured with
# the tests, as tools/test.sh leaves it.
#
#   tools/lint.sh [FILE]...      with no files, all of them
set -euo pipefail
root=$(realpath "$(dirname "$(realpath "$0")")/..")
files=()
(($# == 0)) || mapfile -t files < <(realpath -m -- "$@")
cd "$root"
source tools/packages.sh
install_packages "${lint_packages[@]}"

if [[ ! -f build/compile_commands.json ]]; then
  echo "build/ is not configured; run: cmake -B build -DCUBESIM_TESTS=ON" >&2
  exit 2
fi
if (($# == 0)); then
  mapfile -t files < <(find "$root" \( -path "$root/build*" -o -path "$root/.*" \) -prune -o \
    -type f \( -name '*.cpp' -o -name '*.h' -o -name new_kernel.cpp.in \) -print | sort)
fi

# shellcheck disable=SC2317 # xargs calls it
tidy() {
  local command=(clang-tidy --quiet --config-file=.clang-tidy "$1")
  if grep -qF "\"file\": \"$1\"" build/compile_commands.json; then
    command+=(-p build)
  else
    # A header or an example: it is compiled as a user's code would be.
    command+=(-- -x c++ -std=c++20 -Itests -Ibuild/include/{sim,models,kernels,tools})
  fi
  # In one piece, so that the findings of two files do not mix.
  local findings
  findings=$("${command[@]}" 2>&1) || { echo "$findings" && return 1; }
}
export -f tidy

status=0
clang-format --dry-run -Werror "${files[@]}" || status=1
# Unless it is named, a header is checked as a part of the files that include it.
for file in "${files[@]}"; do
  if (($# > 0)) || [[ $file != *.h ]]; then printf '%s\0' "$file"; fi
done | xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$@"' tidy || status=1
exit $status
