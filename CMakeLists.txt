cmake_minimum_required(VERSION 3.25)
# C is there for FindHDF5, which compiles a C program.
project(ringfold VERSION 0.1.0 LANGUAGES C CXX)

option(RINGFOLD_CUDA "Build the CUDA engine if nvcc is found" ON)
option(RINGFOLD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(RINGFOLD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(RINGFOLD_WERROR "Treat compiler warnings as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/CompilerOptions.cmake)

add_subdirectory(src)
add_subdirectory(app)
if(RINGFOLD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
