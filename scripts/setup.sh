# Installs what ./run needs, if it is not there yet. Sourced by ./run.
# shellcheck shell=bash

build_packages=(
  g++ ccache cmake ninja-build pkg-config cppzmq-dev libcbor-dev libzmq3-dev
  libblosc-dev libbz2-dev libcli11-dev libdeflate-dev libfmt-dev libgmock-dev libgtest-dev
  libhdf5-dev libhwloc-dev libhwy-dev liblz4-dev liblzf-dev libssl-dev libtiff-dev
  libtomlplusplus-dev libzstd-dev nlohmann-json3-dev opencl-c-headers
)

# An environment made from environment.yml has everything, and needs no root.
in_conda_environment() { [[ -n ${CONDA_PREFIX:-} && -e $CONDA_PREFIX/include/hwy/highway.h ]]; }

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif command -v sudo >/dev/null; then
    sudo "$@"
  else
    echo "This needs root: $*" >&2
    echo "Without root, activate a conda environment made from environment.yml." >&2
    exit 1
  fi
}

update_package_lists() {
  [[ -n ${package_lists_updated:-} ]] || as_root apt-get update -qq
  package_lists_updated=yes
}

install_packages() {
  if in_conda_environment; then return; fi
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt here, so these are assumed to be installed: $*" >&2
    return
  fi
  local package absent=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || absent+=("$package")
  done
  if ((${#absent[@]} == 0)); then return; fi
  echo "Installing with apt: ${absent[*]}"
  update_package_lists
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${absent[@]}" >/dev/null
}

install_build_tools() { install_packages "${build_packages[@]}"; }

# With it, the build has ringfold-mpi.
install_mpi() { install_packages libopenmpi-dev openmpi-bin; }

# The tests start a SLURM of their own, so the packages' services must neither start nor be enabled.
install_slurm() {
  if in_conda_environment || ! command -v apt-get >/dev/null || command -v sbatch >/dev/null; then return; fi
  local policy=/usr/sbin/policy-rc.d service services=(slurmctld slurmd)
  [[ -e /usr/sbin/munged ]] || services+=(munge)
  (
    if [[ ! -e $policy ]]; then
      trap 'as_root rm -f $policy' EXIT
      printf '#!/bin/sh\nexit 101\n' | as_root tee $policy >/dev/null
      as_root chmod +x $policy
    fi
    install_packages slurm-client "${services[@]}"
  )
  echo "Disabling their services, which the tests do not use: ${services[*]}"
  for service in "${services[@]}"; do as_root update-rc.d "$service" disable; done
}

# An OpenCL driver for the CPU, on which the tests run the OpenCL engine.
install_pocl() { install_packages ocl-icd-libopencl1 pocl-opencl-icd; }

# The tests of `ringfold view` drive this browser.
install_browser() { install_packages chromium chromium-driver fonts-dejavu-core; }

pip_install() { .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"; }

# The checkout as an editable package, and all that builds its module. CMake puts the module beside
# the sources, so pip compiles nothing.
install_python_package() {
  local stamp requirements
  stamp=$(cat pyproject.toml; grep '^project(' CMakeLists.txt)
  if [[ -e .venv/installed-package.txt && $(<.venv/installed-package.txt) == "$stamp" ]]; then return; fi
  install_packages python3 python3-dev python3-venv
  [[ -x .venv/bin/python ]] || python3 -m venv .venv
  requirements=$(.venv/bin/python -c 'import tomllib
with open("pyproject.toml", "rb") as file: print(*tomllib.load(file)["build-system"]["requires"])')
  echo "Installing into .venv: $requirements, and this checkout with NumPy and its extras (plots, formats, cluster, view)"
  # shellcheck disable=SC2086
  pip_install $requirements
  pip_install --no-build-isolation --editable '.[plots,formats,cluster,view]' \
    --config-settings wheel.cmake=false --config-settings wheel.platlib=true --config-settings editable.mode=inplace
  echo "$stamp" >.venv/installed-package.txt
}

install_python_tools() {
  install_python_package
  if cmp -s requirements-dev.txt .venv/installed-requirements.txt; then return; fi
  echo "Installing into .venv: $(grep -o '^[A-Za-z0-9-]\+' requirements-dev.txt | xargs)"
  pip_install -r requirements-dev.txt
  cp requirements-dev.txt .venv/installed-requirements.txt
}

# Dioptas, PyMca, SasView's loader, pyFAI's viewer and Diamond's simulator of an Eiger, with
# what Qt needs to run without a screen.
install_other_readers() {
  install_packages libdbus-1-3 libegl1 libfontconfig1 libgl1 libglib2.0-bin libxkbcommon0
  if cmp -s requirements-readers.txt .readers/installed-requirements.txt; then return; fi
  echo "Installing into .readers: $(grep -o '^[A-Za-z0-9-]\+' requirements-readers.txt | xargs)"
  [[ -x .readers/bin/python ]] || .venv/bin/python -m venv .readers
  .readers/bin/python -m pip install --quiet --disable-pip-version-check -r requirements-readers.txt
  cp requirements-readers.txt .readers/installed-requirements.txt
}

# Sets clang_format, clang_tidy and clang_suffix. CI's are version 22; older ones are slower and may disagree.
install_linters() {
  clang_suffix=-22
  if ! command -v "clang-tidy$clang_suffix" >/dev/null; then
    if in_conda_environment || ! command -v apt-get >/dev/null; then
      clang_suffix=
    else
      update_package_lists
      apt-cache show "clang-tidy$clang_suffix" >/dev/null 2>&1 || clang_suffix=
    fi
  fi
  install_packages "clang-format$clang_suffix" "clang-tidy$clang_suffix"
  clang_format=clang-format$clang_suffix
  clang_tidy=clang-tidy$clang_suffix
}
