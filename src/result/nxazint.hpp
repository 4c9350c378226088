// Lays a result out as an NXazint1d or NXazint2d file, whose rows can be written without HDF5.
#pragma once

#include <cstdint>
#include <string>

#include "result/result_description.hpp"

namespace ringfold {

inline constexpr std::int64_t kResultFormat = 1;

/// Writes all of the file, with every row pending. Only a RAM disk gains by more `threads`.
void lay_out_result(const std::string& path, const ResultDescription& description,
                    std::size_t threads = 1);

}  // namespace ringfold
