#!/usr/bin/env bash
# Uses cubesim from outside the checkout, by one of the routes that reach a user.
#
#   check.sh install|deb|fetch_content|wheel BUILD_FOLDER CONFIG
#   check.sh fetch_content_in_full      also builds the fetched library, which takes minutes
#   check.sh pip_from_git               builds a wheel from nothing, which also does
set -euxo pipefail
route=$1 build=${2:+$(realpath "$2")} config=${3:-Release}
checkout=$(realpath "$(dirname "$0")/../..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CUBESIM_CACHE=$scratch/cache
unset CMAKE_BUILD_TYPE CMAKE_EXPORT_COMPILE_COMMANDS LD_LIBRARY_PATH PYTHONPATH

configure_consumer() {
  cmake -S "$checkout/tests/packaging/consumer" -B consumer -G "Unix Makefiles" "$@"
}

run_consumer() {
  cmake --build consumer --parallel "$(nproc)"
  ctest --test-dir consumer --output-on-failure --no-tests=error
}

run_command() {
  "$1" run matmul --m 100 --n 77 --k 123 --json | grep '"verified": true'
  "$1" new x
  "$1" run x.cpp --json | grep '"verified": true'
}

use_prefix() {
  local prefix=$scratch/$1
  ldd "$prefix/bin/cubesim" | grep -F "=> $prefix/"
  run_command "$prefix/bin/cubesim"
  "$prefix/bin/cubesim" run matmul --timing-only --chip "$prefix/share/cubesim/configs/chips/950.yaml"
  configure_consumer -DCMAKE_PREFIX_PATH="$prefix"
  grep -F "cubesim_DIR:PATH=$prefix/" consumer/CMakeCache.txt
  run_consumer
}

# From a repository of its own, so that changes that are not yet committed are tested too.
make_repository() {
  git init --quiet --initial-branch main repository
  cp -r "$checkout"/{CMakeLists.txt,cmake,configs,kernels,models,sim,tools} \
    "$checkout"/{CHANGELOG.md,README.md,docs,pyproject.toml,setup.py} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email= -c commit.gpgsign=false commit --quiet -m Test
}

fetch() {
  make_repository
  configure_consumer -DCUBESIM_GIT_URL="file://$scratch/repository"

  # The parent project's settings, install tree and packaging stay its own.
  grep -x 'CMAKE_BUILD_TYPE:STRING=' consumer/CMakeCache.txt
  test ! -e consumer/compile_commands.json
  test ! -e consumer/CPackConfig.cmake
  cmake --install consumer --prefix parent
  test ! -e parent
}

# With no network: the build's tools are Debian's wheels, and NumPy is the system's.
pip_install() {
  /usr/bin/python3 -m venv --system-site-packages environment
  environment/bin/pip install --no-index --find-links /usr/share/python-wheels "$1"
  run_command environment/bin/cubesim
  test -f environment/lib/*/site-packages/cubesim/share/cubesim/configs/chips/950.yaml
  environment/bin/python -c 'if True:
    import cubesim, sys
    assert cubesim.__file__.startswith(sys.prefix)
    assert cubesim.run("matmul", chip="950", m=100, n=77, k=123).outputs["c"].shape == (100, 77)
    assert cubesim.run("x.cpp").report["verified"]'
  ldd environment/lib/*/site-packages/cubesim/_core.*.so | grep -F "=> $scratch/"
}

case $route in
  wheel)
    make_repository
    CUBESIM_BUILD_DIR=$build pip_install ./repository
    ;;
  pip_from_git)
    make_repository
    pip_install "git+file://$scratch/repository"
    ;;
  install)
    cmake --install "$build" --config "$config" --prefix "$scratch/first"
    mv first "moved here"
    use_prefix "moved here"
    ;;
  deb)
    cpack --config "$build/CPackConfig.cmake" -C "$config" -B "$scratch/package"
    for dependency in g++ libfmt-dev libopenblas0 libsystemc libyaml-cpp; do
      dpkg-deb --field package/*.deb Depends | grep -F "$dependency"
    done
    dpkg-deb -x package/*.deb root
    use_prefix root/usr
    ;;
  fetch_content)
    fetch
    cmake --build consumer --target host_program.cpp.o
    ;;
  fetch_content_in_full)
    fetch
    run_consumer
    run_command consumer/_deps/cubesim-build/cubesim
    ;;
  *)
    echo "unknown route '$route'" >&2
    exit 2
    ;;
esac
