# shellcheck shell=bash disable=SC2034
# The Debian 12 packages that the project needs. The other scripts source this file.

product_packages=(
  cmake g++ make pkgconf
  libboost-context-dev libboost-program-options-dev libfmt-dev libhwy-dev libjs-chart.js
  libmuparser-dev libopenblas-dev libsimdjson-dev libsystemc-dev libyaml-cpp-dev nlohmann-json3-dev
  zlib1g-dev
)
python_packages=(pybind11-dev python3-dev python3-numpy)
test_packages=(
  "${python_packages[@]}" python3-distributed python3-venv python3-wheel-whl
  libbenchmark-dev libgmock-dev libgtest-dev librapidcheck-dev
  chromium chromium-driver python3-selenium # for the HTML pages
  python3-matplotlib python3-scipy # for tools/calibrate
  dpkg-dev file git # for the .deb and for FetchContent
)
sanitizer_packages=(clang libclang-rt-dev)
lint_packages=(clang-format clang-tidy mypy)
# Not from Debian: tools/lint.sh puts these into build/linters, from npm and from conda-forge.
npm_packages=(eslint@9.39.1 @eslint/js@9.39.1 globals@16.5.0 prettier@3.6.2)
ruff_package=ruff=0.16
clang_tidy_packages=(clang-tools=22.1 clang-22=22.1)

# Installs those of the named packages that are missing. Without apt, it only lists them.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian. If the next step fails, install your system's versions of: $*" >&2
    return
  fi

  local package missing=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -q -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  echo "Installing ${missing[*]}" >&2
  # An update fails if any one source does, which need not be the source of these packages.
  "${apt[@]}" update >&2 || true
  if ! "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >&2; then
    echo "Could not install the packages. As root, run: apt-get install ${missing[*]}" >&2
    return 1
  fi
}
