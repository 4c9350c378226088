find_package(GTest 1.12 REQUIRED)
include(GoogleTest)

# The tests that every engine must pass. Each program below says which engines it has.
add_library(ringfold_engine_tests OBJECT
  cpp/array_engine_test.cpp cpp/engine_test.cpp cpp/engine_support.cpp cpp/support.cpp)
target_link_libraries(ringfold_engine_tests PUBLIC ringfold_engine GTest::gmock PkgConfig::lz4)

add_executable(ringfold_tests
  cpp/codec_test.cpp cpp/cuda_encoder_test.cpp cpp/dealer_test.cpp cpp/engines_on_this_machine.cpp
  cpp/frame_set_test.cpp cpp/geometry_test.cpp cpp/machine_test.cpp cpp/pipeline_test.cpp
  cpp/pixel_rule_test.cpp cpp/plan_test.cpp cpp/read_ahead_test.cpp)
target_link_libraries(ringfold_tests PRIVATE ringfold_engine_tests ringfold_run GTest::gtest_main)

# The CUDA sources, compiled as C++ against an emulator, so that they are tested, sanitized and
# linted where there is no GPU.
add_executable(ringfold_emulated_cuda_tests
  cpp/cuda_emulator/emulator.cpp cpp/cuda_encoder_test.cpp cpp/engines_emulated.cpp ${RINGFOLD_CUDA_SOURCES})
set_source_files_properties(${RINGFOLD_CUDA_SOURCES} PROPERTIES
  LANGUAGE CXX COMPILE_OPTIONS "-xc++;-Wno-unknown-pragmas;-fno-strict-aliasing")
target_include_directories(ringfold_emulated_cuda_tests BEFORE PRIVATE cpp/cuda_emulator)
target_link_libraries(ringfold_emulated_cuda_tests PRIVATE ringfold_engine_tests GTest::gtest_main)

# The profiler and the energy counters, with a library that stands in for NVIDIA's.
add_library(ringfold_fake_nvml MODULE cpp/fake_nvml.cpp)
target_sources(ringfold_tests PRIVATE cpp/energy_test.cpp cpp/profile_test.cpp)
target_sources(ringfold_emulated_cuda_tests PRIVATE cpp/emulated_profile_test.cpp)
set_source_files_properties(cpp/energy_test.cpp cpp/emulated_profile_test.cpp PROPERTIES
  COMPILE_DEFINITIONS RINGFOLD_FAKE_NVML="$<TARGET_FILE:ringfold_fake_nvml>")
foreach(program ringfold_tests ringfold_emulated_cuda_tests)
  target_link_libraries(${program} PRIVATE ringfold_tools)
  add_dependencies(${program} ringfold_fake_nvml)
endforeach()

gtest_discover_tests(ringfold_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)
gtest_discover_tests(ringfold_emulated_cuda_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

# Without libFuzzer, this only gives clang-tidy its command.
add_library(ringfold_fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/targets.cpp)
target_link_libraries(ringfold_fuzz_targets PUBLIC ringfold_job GTest::gmock PkgConfig::lz4)
if(RINGFOLD_SANITIZE MATCHES fuzzer)
  add_executable(ringfold_fuzz cpp/engine_support.cpp cpp/support.cpp)
  target_link_libraries(ringfold_fuzz PRIVATE ringfold_fuzz_targets)
  target_link_options(ringfold_fuzz PRIVATE -fsanitize=fuzzer)
endif()
