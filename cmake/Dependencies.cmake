find_package(Threads REQUIRED)
find_package(HDF5 1.10.8 REQUIRED COMPONENTS C)
find_package(hwy 1.0.3 REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(TIFF 4.5 REQUIRED)
# For the MD5 sums in CBF files.
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)

# Debian 12 ships these without CMake packages.
find_package(PkgConfig REQUIRED)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)
pkg_check_modules(deflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(hwloc REQUIRED IMPORTED_TARGET hwloc>=2.5)
pkg_check_modules(toml REQUIRED IMPORTED_TARGET tomlplusplus>=3.3)
