# Finds the libraries. One error names all that are absent, since each try with pip is slow.
set(absent_libraries)
set(absent_debian_packages)

macro(ringfold_note_absence found library debian_package)
  if(NOT ${found})
    list(APPEND absent_libraries "${library}")
    list(APPEND absent_debian_packages ${debian_package})
  endif()
endmacro()

macro(ringfold_find debian_package name version)
  find_package(${name} ${version} QUIET ${ARGN})
  ringfold_note_absence(${name}_FOUND "${name}>=${version}" ${debian_package})
endmacro()

macro(ringfold_find_with_pkg_config debian_package name module)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} QUIET IMPORTED_TARGET ${module})
  endif()
  ringfold_note_absence(${name}_FOUND "${module}" ${debian_package})
endmacro()

find_package(Threads REQUIRED)
# What pip installs must outlive the checkout.
if(NOT SKBUILD)
  set(checkout_libraries ${PROJECT_SOURCE_DIR}/.libraries)
endif()
set(RINGFOLD_LIBRARIES "${checkout_libraries}" CACHE PATH
  "If this folder exists, HDF5 and c-blosc2 are taken from it; ./run fills it from conda-forge")
macro(ringfold_take_newer target name)
  add_library(${target} SHARED IMPORTED)
  set_target_properties(${target} PROPERTIES IMPORTED_LOCATION ${RINGFOLD_LIBRARIES}/lib/lib${name}.so
    INTERFACE_INCLUDE_DIRECTORIES ${RINGFOLD_LIBRARIES}/include)
endmacro()

if(EXISTS "${RINGFOLD_LIBRARIES}/complete")
  ringfold_take_newer(HDF5::HDF5 hdf5)
  ringfold_take_newer(PkgConfig::blosc2 blosc2)
  # CMake leaves folders within the project out of an installed file's search path.
  list(APPEND CMAKE_INSTALL_RPATH ${RINGFOLD_LIBRARIES}/lib)
else()
  ringfold_find(libhdf5-dev HDF5 1.10.8 COMPONENTS C)
endif()
ringfold_find(libbz2-dev BZip2 1.0)
ringfold_find(libhwy-dev hwy 1.0.3)
ringfold_find(libfmt-dev fmt 9)
ringfold_find(nlohmann-json3-dev nlohmann_json 3.11)
ringfold_find(libcli11-dev CLI11 2.1)
ringfold_find(libtiff-dev TIFF 4.5)
# For the MD5 sums in CBF files.
ringfold_find(libssl-dev OpenSSL 3 COMPONENTS Crypto)
find_path(OPENCL_HEADERS CL/cl.h)
ringfold_note_absence(OPENCL_HEADERS "OpenCL's headers" opencl-c-headers)

# Debian 12 ships these without CMake packages.
ringfold_find(pkg-config PkgConfig 0.29)
ringfold_find_with_pkg_config(liblz4-dev lz4 liblz4)
ringfold_find_with_pkg_config(libzstd-dev zstd libzstd)
ringfold_find_with_pkg_config(libdeflate-dev deflate libdeflate)
ringfold_find_with_pkg_config(libhwloc-dev hwloc hwloc>=2.5)
# c-blosc2 lacks Snappy, which the first generation's files may have, and Debian 12 lacks c-blosc2.
ringfold_find_with_pkg_config(libblosc-dev blosc blosc>=1.16)
if(PKG_CONFIG_FOUND AND NOT TARGET PkgConfig::blosc2)
  pkg_check_modules(blosc2 QUIET IMPORTED_TARGET blosc2>=2.11)
endif()
if(NOT TARGET PkgConfig::blosc2)
  message(STATUS "There is no c-blosc2, so this build reads Blosc2 only through an HDF5 plugin")
endif()

ringfold_find_with_pkg_config(libzmq3-dev zmq libzmq>=4.3)
ringfold_find_with_pkg_config(libcbor-dev cbor libcbor>=0.8)
find_path(CPPZMQ_HEADERS zmq.hpp)
ringfold_note_absence(CPPZMQ_HEADERS cppzmq cppzmq-dev)

find_path(LZF_HEADERS lzf.h PATH_SUFFIXES liblzf)
find_library(LZF_LIBRARY lzf)
ringfold_note_absence(LZF_HEADERS liblzf liblzf-dev)

if(PKG_CONFIG_FOUND)
  pkg_check_modules(toml QUIET IMPORTED_TARGET tomlplusplus>=3.3)
endif()
if(NOT toml_FOUND)
  # conda-forge ships it with only a CMake package.
  ringfold_find(libtomlplusplus-dev tomlplusplus 3.3)
  add_library(PkgConfig::toml INTERFACE IMPORTED)
  target_link_libraries(PkgConfig::toml INTERFACE tomlplusplus::tomlplusplus)
endif()

if(RINGFOLD_PYTHON)
  ringfold_find(python3-dev Python 3.11 COMPONENTS Interpreter Development.Module
    OPTIONAL_COMPONENTS Development.SABIModule)
endif()

if(absent_libraries)
  list(JOIN absent_libraries ", " absent_libraries)
  list(JOIN absent_debian_packages " " absent_debian_packages)
  message(FATAL_ERROR
    "ringfold needs these, which are absent or too old: ${absent_libraries}\n"
    "On Debian 12, Ubuntu 24.04 or later:\n"
    "  sudo apt install ${absent_debian_packages}\n"
    "Without root, activate a conda environment made from environment.yml.")
endif()
