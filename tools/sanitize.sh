#!/usr/bin/env bash
# Builds with clang's sanitizers, in build-address/ or build-thread/, and runs:
#
#   tools/sanitize.sh address                    the C++ tests, under AddressSanitizer and UBSan
#   tools/sanitize.sh thread                     those that use threads, under ThreadSanitizer
#   tools/sanitize.sh fuzz SECONDS [TARGET]...   libFuzzer, on each target of tests/fuzz/targets.h
#   tools/sanitize.sh quick                      for CI: the stored cases, and 300 more for each target
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."
source tools/packages.sh

# build FOLDER SANITIZERS FLAGS TARGET
build() {
  install_packages "${product_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  cmake -S . -B "$1" -DCUBESIM_TESTS=ON -DCUBESIM_INSTALL=OFF -DCMAKE_CXX_COMPILER=clang++ \
    -DCUBESIM_SANITIZE="$2" -DCMAKE_CXX_FLAGS_RELEASE="$3 -gline-tables-only" >/dev/null
  cmake --build "$1" --parallel "$(nproc)" --target "$4"
}

run_tests() {
  ctest --test-dir "$1" --parallel "$(nproc)" --output-on-failure --no-tests=error "${@:2}"
}

# fuzz FOLDER LIMIT TARGET. What breaks a target is saved as FOLDER/found/TARGET-*.
fuzz() {
  local corpus=$1/corpus/$3 log=$1/found/$3.log samples=tests/formats/1
  mkdir -p "$corpus" "$1/found"
  case $3 in
    npy) cp $samples/*.npy "$corpus" ;;
    run) cp configs/runs/* "$corpus" ;;
    profile) cp configs/chips/* $samples/profile.yaml "$corpus" ;;
    sweep) cp configs/sweeps/* "$corpus" ;;
    trace) cp $samples/trace.json "$corpus" ;;
  esac
  CUBESIM_FUZZ_TARGET=$3 "$1/tests/cubesim_fuzz" "$corpus" "tests/fuzz/cases/$3" "$2" -seed=1 \
    -timeout=30 -rss_limit_mb=4096 -artifact_prefix="$1/found/$3-" >"$log" 2>&1 ||
    { tail -n 60 "$log" && return 1; }
  echo "$3: $(tail -n 1 "$log")"
}
export -f fuzz

fuzz_all() {
  local targets=("${@:3}")
  ((${#targets[@]})) || mapfile -t targets < <(ls tests/fuzz/cases)
  printf '%s\n' "${targets[@]}" | xargs -n 1 -P "$(nproc)" bash -c 'fuzz "$@"' fuzz "$1" "$2"
}

address=address,undefined,fuzzer-no-link
case ${1:-} in
  address)
    build build-address $address -O1 cubesim_tests
    # The rest are Python, crash a kernel on purpose, or expect the line numbers that g++ gives.
    run_tests build-address \
      -E '^(Bench|Calibrate|Pages|Python)|EveryWayToDie|APointThatDies|TheExamplesAreCurrent'
    ;;
  thread)
    build build-thread thread -O1 cubesim_tests
    run_tests build-thread -R '^EveryKernel|Thread'
    ;;
  fuzz)
    build build-address $address -O1 cubesim_fuzz
    fuzz_all build-address "-max_total_time=${2:?give the seconds for each target}" "${@:3}"
    ;;
  quick)
    build build-quick $address -O0 cubesim_fuzz
    fuzz_all build-quick -runs=300
    ;;
  *) sed -n '2,7s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
