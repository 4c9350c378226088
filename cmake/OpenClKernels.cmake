# Writes a C++ file that holds the text of each OpenCL kernel file, under that file's name.
function(ringfold_embed_kernels folder output)
  file(GLOB kernel_files CONFIGURE_DEPENDS ${folder}/*.cl)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${kernel_files})
  set(definitions)
  foreach(path IN LISTS kernel_files)
    cmake_path(GET path STEM name)
    file(READ ${path} text)
    # A driver's messages then name the file and its own lines.
    string(APPEND definitions
      "const std::string_view ${name} = R\"kernel(#line 1 \"${name}.cl\"\n${text})kernel\";\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
#include "engine/opencl/kernel_sources.hpp"

namespace ringfold::opencl::sources {
@definitions@
}
]])
endfunction()
