# One library for each layer, from the bottom up. A layer links only those above it in this file.
function(ringfold_layer name)
  cmake_parse_arguments(LAYER "" "" "SOURCES;USES;PRIVATE" ${ARGN})
  add_library(ringfold_${name} STATIC ${LAYER_SOURCES})
  target_link_libraries(ringfold_${name} PUBLIC ${LAYER_USES} PRIVATE ${LAYER_PRIVATE})
endfunction()

ringfold_layer(base
  SOURCES base/file.cpp base/parallel.cpp base/text.cpp base/version.cpp
  USES fmt::fmt Threads::Threads)
target_include_directories(ringfold_base PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS RINGFOLD_VERSION="${PROJECT_VERSION}")

ringfold_layer(machine
  SOURCES machine/cgroup.cpp machine/placement.cpp machine/topology.cpp
  USES ringfold_base PRIVATE PkgConfig::hwloc)

ringfold_layer(geometry
  SOURCES geometry/detector.cpp geometry/detector_config.cpp geometry/detector_models.cpp
          geometry/geometry.cpp geometry/poni.cpp geometry/unit.cpp
  USES ringfold_base PRIVATE nlohmann_json::nlohmann_json)

ringfold_layer(plan
  SOURCES plan/make_plan.cpp plan/pixel_outlines.cpp plan/plan.cpp plan/splitting.cpp
  USES ringfold_geometry)

ringfold_layer(codec
  SOURCES codec/bit_planes.cpp codec/bitshuffle.cpp codec/filters.cpp codec/lz4.cpp
  USES ringfold_base PRIVATE PkgConfig::lz4 PkgConfig::zstd PkgConfig::deflate)

ringfold_layer(hdf5
  SOURCES hdf5/handle.cpp hdf5/library_filters.cpp hdf5/read_only_driver.cpp hdf5/reading.cpp
          hdf5/writing.cpp
  USES ringfold_codec HDF5::HDF5)

ringfold_layer(input
  SOURCES input/frame.cpp input/frame_set.cpp input/image.cpp input/input_names.cpp input/stack.cpp
          input/hdf5/array.cpp input/hdf5/dataset_stack.cpp input/hdf5/dectris_series.cpp
          input/hdf5/detector_metadata.cpp input/hdf5/hdf5_stack.cpp input/hdf5/mapping.cpp
          input/hdf5/pieces.cpp input/hdf5/selection.cpp input/hdf5/source_cache.cpp
          input/hdf5/stack_search.cpp input/hdf5/storage_format.cpp input/hdf5/stored_array.cpp
          input/hdf5/virtual_array.cpp
          input/images/cbf.cpp input/images/edf.cpp input/images/fit2d_mask.cpp input/images/formats.cpp
          input/images/image_stack.cpp input/images/npy.cpp input/images/tiff.cpp
  USES ringfold_codec PRIVATE ringfold_hdf5 TIFF::TIFF OpenSSL::Crypto)

ringfold_layer(engine
  SOURCES engine/pixel_rule.cpp engine/tile_runs.cpp engine/reference/reference_engine.cpp
          engine/cpu/bin_constants.cpp engine/cpu/chunk_window.cpp engine/cpu/cpu_engine.cpp
          engine/cpu/fused_pass.cpp engine/cpu/general_pass.cpp engine/cpu/kernels.cpp
          engine/cpu/strip_reader.cpp engine/cpu/tile_layout.cpp
          engine/gpu/block_walker.cpp engine/gpu/gpu_engine.cpp engine/gpu/tile_layout.cpp
          engine/gpu/uploader.cpp
  USES ringfold_plan ringfold_input PRIVATE hwy::hwy)
# The kernels keep vectors in arrays, which needs a width that is known when they are compiled.
# Without the first definition, newer versions of Highway leave out the portable fallback.
set_source_files_properties(engine/cpu/kernels.cpp PROPERTIES
  COMPILE_DEFINITIONS
  "HWY_COMPILE_ALL_ATTAINABLE;HWY_DISABLED_TARGETS=(HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

set(cuda_sources engine/cuda/accumulate.cu engine/cuda/decode.cu engine/cuda/cuda_backend.cpp
                 engine/cuda/cuda_queue.cpp)
if(RINGFOLD_HAS_CUDA)
  # The static runtime looks for the driver only when it is first used.
  ringfold_layer(cuda SOURCES ${cuda_sources} USES ringfold_engine PRIVATE CUDA::cudart_static)
else()
  ringfold_layer(cuda SOURCES engine/cuda/cuda_absent.cpp USES ringfold_engine)
endif()
list(TRANSFORM cuda_sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(RINGFOLD_CUDA_SOURCES ${cuda_sources} PARENT_SCOPE)

ringfold_layer(output
  SOURCES output/nxazint.cpp output/output_file.cpp output/row_writer.cpp output/stack_writer.cpp
  USES ringfold_engine ringfold_hdf5)

ringfold_layer(simulate
  SOURCES simulate/frame_painter.cpp simulate/simulate.cpp simulate/workloads.cpp
  USES ringfold_output ringfold_machine)

ringfold_layer(pipeline
  SOURCES pipeline/batcher.cpp pipeline/checkpoints.cpp pipeline/config_items.cpp pipeline/device.cpp
          pipeline/frame_selection.cpp pipeline/integrate.cpp pipeline/job_output.cpp
          pipeline/job_plan.cpp pipeline/option_table.cpp pipeline/provenance.cpp
          pipeline/report_file.cpp pipeline/settings.cpp pipeline/tally.cpp
          pipeline/worker_config.cpp pipeline/worker_pool.cpp
  USES ringfold_output ringfold_machine ringfold_cuda
  PRIVATE nlohmann_json::nlohmann_json PkgConfig::deflate)

add_library(ringfold::ringfold ALIAS ringfold_pipeline)
