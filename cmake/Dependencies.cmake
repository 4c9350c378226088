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
ringfold_find(libhdf5-dev HDF5 1.10.8 COMPONENTS C)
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
