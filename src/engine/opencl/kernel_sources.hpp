// The text of the files in kernels/, which cmake/OpenClKernels.cmake puts into the program.
#pragma once

#include <string_view>

namespace ringfold::opencl::sources {

extern const std::string_view accumulate;
extern const std::string_view bin_values;
extern const std::string_view decode;
extern const std::string_view moments;
extern const std::string_view pixels;
extern const std::string_view quantiles;
extern const std::string_view records;
extern const std::string_view stack_sums;
extern const std::string_view wide;

}  // namespace ringfold::opencl::sources
