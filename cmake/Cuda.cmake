# Sets RINGFOLD_HAS_CUDA, and enables the language if there is an nvcc that knows C++20.
set(RINGFOLD_HAS_CUDA OFF)
if(RINGFOLD_CUDA)
  find_package(CUDAToolkit 12 QUIET)
endif()

if(RINGFOLD_CUDA AND CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
  if(NOT DEFINED CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Ampere, Ada and Hopper. The driver compiles the PTX for any other GPU from
    # Turing on, once, and keeps the result. All come from one PTX, which CMake's own list of
    # architectures would have nvcc generate three times.
    set(CMAKE_CUDA_ARCHITECTURES OFF)
    add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--generate-code=arch=compute_75,code=[compute_75,sm_80,sm_90]>")
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # Debian 12's CMake is one patch release short of knowing this flag.
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
    set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
  endif()
  set(RINGFOLD_HAS_CUDA ON)
  message(STATUS "The CUDA engine is built with nvcc ${CUDAToolkit_VERSION}")
else()
  message(STATUS "The CUDA engine is left out: it is switched off, or there is no nvcc 12 or later")
endif()
