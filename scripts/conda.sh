# Takes from conda-forge what the system's packages are too old for. Sourced by ./run.
# shellcheck shell=bash

conda_tool() { type -P micromamba || type -P mamba || type -P conda; }

# Takes the folder, and then the packages.
conda_create() {
  echo "Installing from conda-forge into $1: ${*:2}"
  "$(conda_tool)" create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}

# A library does not load without all that it links. So one that ringfold never calls is replaced by
# one with the same names, whose functions all return 0. Takes the library, and then the new folder.
write_hollow_library() {
  local name=${1##*/}
  nm --dynamic --defined-only "$1" | awk '$2 != "A" && $3 !~ /^_/ { print "long " $3 "(void) { return 0; }" }' |
    cc -x c - -shared -fPIC -nostdlib -s "-Wl,-soname,$name" -o "$2/$name"
}

linked_by() { readelf --dynamic "$1" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p'; }

# Takes a conda folder, and then the new one. HDF5 links these libraries for its S3 driver. They
# need a newer OpenSSL than the one that the system's Python has already loaded.
hollow_out_s3() {
  local name
  for name in $(linked_by "$1/lib/libhdf5.so" | grep '^libaws'); do write_hollow_library "$1/lib/$name" "$2"; done
}

# Fills .libraries with HDF5 2 and c-blosc2, and with nothing that would hide a library of the system.
install_newer_libraries() {
  if [[ -e .libraries/complete ]] || in_conda_environment || ! conda_tool >/dev/null; then return; fi
  local from=.libraries/conda
  rm -rf .libraries
  conda_create $from 'hdf5=2.*=nompi*' c-blosc2
  mkdir .libraries/{include,lib}
  cp -a $from/include/{H5*.h,hdf5.h,b2nd.h,blosc2*} .libraries/include
  cp -a $from/lib/lib{hdf5,sz,aec,blosc2,z-ng}.so* .libraries/lib
  hollow_out_s3 $from .libraries/lib
  rm -rf $from
  touch .libraries/complete
}
