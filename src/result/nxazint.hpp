// Lays a result out as an NXazint1d or NXazint2d file, whose rows can be written without HDF5.
#pragma once

#include <cstdint>
#include <string>

#include "result/description.hpp"

namespace ringfold {

inline constexpr std::int64_t kResultFormat = 1;

/// Writes the record of the job, and has each Product add its groups. Every row is pending.
void lay_out_nxazint(const std::string& path, const ResultDescription& description);

}  // namespace ringfold
