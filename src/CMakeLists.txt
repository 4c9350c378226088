# One library for each layer, from the bottom up. A layer links only those above it in this file.
# Its sources are those in its folder, unless it lists them.
function(ringfold_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  if(NOT LAYER_SOURCES)
    file(GLOB_RECURSE LAYER_SOURCES CONFIGURE_DEPENDS ${name}/*.cpp)
    list(FILTER LAYER_SOURCES EXCLUDE REGEX "/src/engine/(cuda|opencl)/")
  endif()
  add_library(ringfold_${name} STATIC ${LAYER_SOURCES})
  target_link_libraries(ringfold_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_PRIVATE})
endfunction()

# libfmt would use the system's libstdc++, whose objects must not meet those of the wheel's own.
ringfold_layer(platform USES fmt::fmt$<$<BOOL:${RINGFOLD_PORTABLE_WHEEL}>:-header-only> Threads::Threads PRIVATE PkgConfig::hwloc ${CMAKE_DL_LIBS})
target_include_directories(ringfold_platform PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(platform/version.cpp PROPERTIES COMPILE_DEFINITIONS RINGFOLD_VERSION="${PROJECT_VERSION}")

ringfold_layer(codec USES ringfold_platform PRIVATE PkgConfig::lz4 PkgConfig::zstd PkgConfig::deflate
  PkgConfig::blosc $<TARGET_NAME_IF_EXISTS:PkgConfig::blosc2> ${LZF_LIBRARY} BZip2::BZip2 hwy::hwy)
target_include_directories(ringfold_codec SYSTEM PRIVATE ${LZF_HEADERS})
# It is compiled apart, which it needs: the two generations' headers define the same names.
set_source_files_properties(codec/blosc2_frame.cpp PROPERTIES
  COMPILE_DEFINITIONS RINGFOLD_HAS_BLOSC2=$<TARGET_EXISTS:PkgConfig::blosc2>)
ringfold_layer(hdf5 USES ringfold_codec HDF5::HDF5)
ringfold_layer(geometry USES ringfold_platform PRIVATE ringfold_hdf5 nlohmann_json::nlohmann_json)
ringfold_layer(plan USES ringfold_geometry)
# GCC would pack an interval's two ends into a vector by way of the stack, which stalls each pixel.
set_source_files_properties(plan/grid.cpp PROPERTIES
  COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
ringfold_layer(input USES ringfold_codec PRIVATE ringfold_hdf5 TIFF::TIFF OpenSSL::Crypto)
ringfold_layer(stream USES ringfold_input ringfold_hdf5 ringfold_geometry
  PRIVATE PkgConfig::zmq PkgConfig::cbor nlohmann_json::nlohmann_json)

ringfold_layer(engine USES ringfold_plan ringfold_input PRIVATE hwy::hwy)
# The kernels keep vectors in arrays, which needs a width that is known when they are compiled. For
# SVE that is 128 bits, as on Grace and other Neoverse V2 and N2; wider processors get NEON.
# Without the first definition, newer versions of Highway leave out the portable fallback.
set_source_files_properties(codec/kernels.cpp engine/cpu/kernels.cpp PROPERTIES
  COMPILE_DEFINITIONS "HWY_COMPILE_ALL_ATTAINABLE;HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_RVV)"
  COMPILE_OPTIONS $<$<STREQUAL:${CMAKE_SYSTEM_PROCESSOR},aarch64>:-msve-vector-bits=128>)

file(GLOB cuda_kernels CONFIGURE_DEPENDS engine/cuda/*.cu)
file(GLOB cuda_sources CONFIGURE_DEPENDS engine/cuda/*.cpp)
list(FILTER cuda_sources EXCLUDE REGEX "cuda_absent.cpp$")
list(APPEND cuda_sources ${cuda_kernels})
if(RINGFOLD_HAS_CUDA)
  # CMake 3.31 would join the kernels too, which take long enough to be worth a core each.
  set_source_files_properties(${cuda_kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  # The static runtime looks for the driver only when it is first used.
  ringfold_layer(cuda SOURCES ${cuda_sources} USES ringfold_engine PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  ringfold_layer(cuda SOURCES engine/cuda/cuda_absent.cpp USES ringfold_engine)
endif()
set(RINGFOLD_CUDA_SOURCES ${cuda_sources} PARENT_SCOPE)

# Only OpenCL's headers are needed here. Its library is looked for when it is first used.
file(GLOB opencl_sources CONFIGURE_DEPENDS engine/opencl/*.cpp)
set(opencl_kernels ${CMAKE_CURRENT_BINARY_DIR}/opencl_kernel_sources.cpp)
ringfold_embed_kernels(${CMAKE_CURRENT_SOURCE_DIR}/engine/opencl/kernels ${opencl_kernels})
ringfold_layer(opencl SOURCES ${opencl_sources} ${opencl_kernels}
  USES ringfold_engine PRIVATE PkgConfig::deflate ${CMAKE_DL_LIBS})
target_include_directories(ringfold_opencl SYSTEM PRIVATE ${OPENCL_HEADERS})

ringfold_layer(screening USES ringfold_engine)
ringfold_layer(result USES ringfold_engine ringfold_hdf5)
ringfold_layer(export USES ringfold_result PRIVATE TIFF::TIFF)
ringfold_layer(job USES ringfold_screening ringfold_export ringfold_stream
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::toml PkgConfig::deflate)
ringfold_layer(source USES ringfold_job)
ringfold_layer(run USES ringfold_source ringfold_cuda ringfold_opencl nlohmann_json::nlohmann_json)
ringfold_layer(tools USES ringfold_run PRIVATE PkgConfig::zmq PkgConfig::cbor)
foreach(layer stream tools)
  target_include_directories(ringfold_${layer} SYSTEM PRIVATE ${CPPZMQ_HEADERS})
endforeach()

add_library(ringfold::ringfold ALIAS ringfold_run)
