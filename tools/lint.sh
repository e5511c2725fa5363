#!/usr/bin/env bash
# Runs clang-format and clang-tidy on C++, ESLint and Prettier on JavaScript, and ruff and mypy on Python.
# It needs build/ to be configured with the tests, as tools/test.sh leaves it.
#
#   tools/lint.sh [FILE]...      with no files, all of them
set -euo pipefail
root=$(realpath "$(dirname "$(realpath "$0")")/..")
named=$#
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
    -type f \( -name '*.cpp' -o -name '*.h' -o -name new_kernel.cpp.in -o -name '*.js' -o \
    -name '*.py' \) -print | sort)
fi

# shellcheck disable=SC2317 # xargs calls it
tidy() {
  local command=(clang-tidy --quiet --config-file=.clang-tidy "$1")
  if grep -qF "\"file\": \"$1\"" build/compile_commands.json; then
    command+=(-p build/linters)
  else
    # A header or an example: it is compiled as a user's code would be.
    command+=(-- -x c++ -std=c++20 -Itests -Ibuild/include/{sim,models,kernels,tools})
  fi
  # In one piece, so that the findings of two files do not mix.
  local findings
  findings=$("${command[@]}" 2>&1) || { echo "$findings" && return 1; }
}
export -f tidy

lint_cpp() {
  local file status=0
  clang-format --dry-run -Werror "$@" || status=1
  # Debian's clang-tidy takes nearly twice as long, since it also checks the system's headers.
  local folder=$root/build/linters/clang
  if [[ ! -d $folder ]] && command -v micromamba >/dev/null; then
    micromamba create -q -y -p "$folder" -c conda-forge "${clang_tidy_packages[@]}" >&2 || return
  fi
  local PATH=$folder/bin:$PATH
  # Without the precompiled headers, which are g++'s, and would hide a missing include.
  mkdir -p build/linters
  sed -E 's/ -include [^ ]*cmake_pch.hxx//' build/compile_commands.json \
    >build/linters/compile_commands.json
  # Unless it is named, a header is checked as a part of the files that include it.
  for file; do
    if ((named > 0)) || [[ $file != *.h ]]; then printf '%s\0' "$file"; fi
  done | xargs -0 -n 1 -P "$(nproc)" bash -c 'tidy "$@"' tidy || status=1
  return $status
}

# Debian 12's ESLint cannot parse today's JavaScript, so it comes from npm.
lint_javascript() {
  local folder=build/linters/npm
  if [[ ! -x $folder/node_modules/.bin/eslint ]]; then
    command -v npm >/dev/null || install_packages npm || return
    npm install --prefix $folder --ignore-scripts --no-audit --no-fund --loglevel error \
      "${npm_packages[@]}" >&2 || return
  fi
  NODE_PATH=$folder/node_modules $folder/node_modules/.bin/eslint --max-warnings 0 "$@" &&
    $folder/node_modules/.bin/prettier --log-level warn --check "$@"
}

# Debian 12 has no ruff.
lint_python() {
  local folder=$root/build/linters/ruff
  local PATH=$folder/bin:$PATH
  if ! command -v ruff >/dev/null; then
    if ! command -v micromamba >/dev/null; then
      echo "Python was not checked: put ruff on the PATH, or micromamba, which can fetch it." >&2
      return 1
    fi
    micromamba create -q -y -p "$folder" -c conda-forge --no-deps "$ruff_package" >&2 || return
  fi
  ruff check --quiet "$@" && ruff format --quiet --diff "$@" &&
    /usr/bin/python3 -m mypy --no-error-summary
}

cpp=() javascript=() python=()
for file in "${files[@]}"; do
  case $file in
    *.js) javascript+=("$file") ;;
    *.py) python+=("$file") ;;
    *) cpp+=("$file") ;;
  esac
done
status=0
((${#javascript[@]} == 0)) || lint_javascript "${javascript[@]}" || status=1
((${#python[@]} == 0)) || lint_python "${python[@]}" || status=1
((${#cpp[@]} == 0)) || lint_cpp "${cpp[@]}" || status=1
exit $status
