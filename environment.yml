# Everything that ./run needs, without root:
#   conda env create -f environment.yml && conda activate ringfold
# For the CUDA engine, also have nvcc 12 or later on PATH.
name: ringfold
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - ccache
  - cmake >=3.25
  - ninja
  - pkg-config
  - blosc
  - bzip2
  - c-blosc2
  - cli11
  - cppzmq
  - fmt
  - gmock
  - gtest
  - hdf5 >=2
  - libcbor
  - libdeflate
  - libhwloc
  - libhwy
  - liblzf
  - libtiff >=4.5
  - lz4-c
  - nlohmann_json
  - opencl-headers
  - openssl >=3
  - tomlplusplus >=3.3
  - zeromq
  - zstd
  # hwloc's pkg-config file asks for these.
  - libxml2-devel
  - zlib
  # The tests run the OpenCL engine on the CPU.
  - ocl-icd
  - pocl-cpu
  - clang-format 22.*
  - clang-tools 22.*
  - python >=3.11,<3.14
