# Takes from conda-forge what the system's packages are too old for. Sourced by ./run.
# shellcheck shell=bash

conda_tool() { type -P micromamba || type -P mamba || type -P conda; }

# Takes the folder, and then the packages.
conda_create() {
  echo "Installing from conda-forge into $1: ${*:2}"
  "$(conda_tool)" create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge "${@:2}" >/dev/null
}

# A library does not load without all that it links. So one that ringfold does without is replaced
# by one with the same names. Takes the library, the new file, and what its functions are to return.
write_hollow_library() {
  local source
  source=$(nm --dynamic --defined-only --without-symbol-versions "$1" |
    awk -v value="${3:-0}" '$2 != "A" && $3 !~ /^_(init|fini|end|edata|_bss_start)$/ {
      print "long " $3 "(void) { return " value "; }" }')
  # It may be a hard link into conda's cache.
  rm -f "$2"
  cc -x c - -shared -fPIC -nostdlib -s "-Wl,-soname,${2##*/}" -o "$2" <<<"$source"
}

linked_by() { readelf --dynamic "$1" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p'; }

# Takes a conda folder, and then the new one. HDF5 links these libraries for its S3 driver. They
# need a newer OpenSSL than the one that the system's Python has already loaded.
hollow_out_s3() {
  local name
  for name in $(linked_by "$1/lib/libhdf5.so" | grep '^libaws'); do
    write_hollow_library "$1/lib/$name" "$2/$name"
  done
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

# Fills .wheel-tools with a compiler for glibc 2.28, a Python like that of .venv, and every library.
install_wheel_tools() {
  local tools=.wheel-tools platform=linux-64 python name
  python=$(.venv/bin/python -c 'import sys; print(*sys.version_info[:2], sep=".")')
  if [[ -e $tools/complete-$python ]]; then return; fi
  [[ $(uname -m) == x86_64 ]] || platform=linux-$(uname -m)
  rm -rf $tools
  # Later builds of ZeroMQ need a newer libstdc++ than RHEL 8 has.
  conda_create $tools "gcc_$platform=14" "gxx_$platform=14" "sysroot_$platform=2.28" "python=$python" pip \
    'hdf5=2.*=nompi*' blosc bzip2 c-blosc2 cli11 cppzmq fmt libcbor libdeflate libhwloc libhwy liblzf libtiff \
    libxml2-devel lz4-c nlohmann_json opencl-headers openssl=3 pkg-config tomlplusplus zeromq=4.3.4 zlib zstd
  # It would hide the C library's own.
  rm -f $tools/include/iconv.h
  hollow_out_s3 $tools $tools/lib
  # hwloc reads XML with the first, which brings a library under the LGPL. TIFF's LERC compression
  # would need a newer libstdc++, and there 1 means failure.
  for name in $(linked_by $tools/lib/libhwloc.so | grep '^libxml2'); do
    write_hollow_library "$tools/lib/$name" "$tools/lib/$name"
  done
  for name in $(linked_by $tools/lib/libtiff.so | grep '^libLerc'); do
    write_hollow_library "$tools/lib/$name" "$tools/lib/$name" 1
  done
  # Highway needs a newer libgcc_s than RHEL 8 has. Under another name, that goes into the wheel.
  .venv/bin/patchelf --set-soname libgcc_new.so.1 --output $tools/lib/libgcc_new.so.1 $tools/lib/libgcc_s.so.1
  name=$(realpath $tools/lib/libhwy.so)
  .venv/bin/patchelf --replace-needed libgcc_s.so.1 libgcc_new.so.1 --output "$name.new" "$name"
  mv "$name.new" "$name"
  # auditwheel takes these symbol versions for the system's, whichever library has them. They get
  # other names of the same length, in the library that has them and in the one that needs them.
  LC_ALL=C sed -i --follow-symlinks 's/GCC_12\.0\.0/NEW_12.0.0/g; s/ZLIB_NG_/ZLNG_NG_/g' \
    $tools/lib/lib{gcc_new.so.1,hwy.so,z-ng.so.2,blosc2.so}
  touch "$tools/complete-$python"
}
