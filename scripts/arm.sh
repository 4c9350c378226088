# Builds for aarch64 on Debian, and runs the result under qemu-user. Sourced by ./run.
# shellcheck shell=bash

# Unpacks Debian's arm64 libraries into build/arm/root. Installing them would remove the host's HDF5.
install_arm_libraries() {
  local folder=$PWD/build/arm package
  if [[ -e $folder/root/complete ]]; then return; fi
  echo "Unpacking Debian's arm64 libraries into build/arm/root"
  mkdir -p "$folder"/{root,apt/lists/partial,apt/archives/partial}
  : >"$folder/apt/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o "Dir::State=$folder/apt"
    -o "Dir::State::status=$folder/apt/status" -o "Dir::Cache=$folder/apt" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  # shellcheck disable=SC2046
  "${apt[@]}" install --download-only --no-install-recommends \
    $(printf '%s\n' "${build_packages[@]}" | grep -E -- '-(dev|headers)$')
  # The cross compiler has the C library's headers already, and those of two updates do not mix.
  rm -f "$folder"/apt/archives/libc6-dev_*.deb
  for package in "$folder"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$folder/root"; done
  # Some links name absolute paths, which would lead into the host's system.
  find "$folder/root" -type l -lname '/*' -printf '%p\0%l\0' | while IFS= read -rd '' link && IFS= read -rd '' target; do
    ln -sfn "$folder/root$target" "$link"
  done
  rm -r "$folder/apt"
  touch "$folder/root/complete"
}

arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  install_arm_libraries
  build_targets arm ringfold ringfold_tests
  run_ctest arm
}
