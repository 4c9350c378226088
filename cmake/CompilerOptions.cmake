# No fused multiply-add unless the code asks for one: the plan and the sums must not depend on what
# the compiler chose to contract.
set(ringfold_cxx_options -Wall -Wextra -Wconversion -Wshadow -ffp-contract=off -fno-math-errno
                         -fno-trapping-math)
if(RINGFOLD_WERROR)
  list(APPEND ringfold_cxx_options -Werror)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 reports overlaps in std::string's own concatenation.
  list(APPEND ringfold_cxx_options -Wno-restrict)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
  # GCC notes wherever it passes arguments otherwise than version 9 did.
  list(APPEND ringfold_cxx_options -Wno-psabi)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # GCC collects its own garbage from 128 MB on, which takes a fifth of the time for a layer.
  list(APPEND ringfold_cxx_options --param=ggc-min-heapsize=1000000)
endif()
if(RINGFOLD_SANITIZE)
  set(ringfold_sanitizers -fsanitize=${RINGFOLD_SANITIZE})
  list(APPEND ringfold_cxx_options ${ringfold_sanitizers} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(${ringfold_sanitizers})
endif()
if(RINGFOLD_PORTABLE_WHEEL)
  add_link_options(-static-libstdc++ -static-libgcc)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${ringfold_cxx_options}>")

set(ringfold_cuda_options --expt-relaxed-constexpr --fmad=false -lineinfo)
if(RINGFOLD_WERROR)
  list(APPEND ringfold_cuda_options --Werror=all-warnings)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:${ringfold_cuda_options}>")
