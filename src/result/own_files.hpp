// Tells the HDF5 files that ringfold wrote from the user's, which are never replaced.
#pragma once

#include <cstdint>
#include <string>

namespace ringfold {

enum class OutputKind : std::uint8_t { result, compressed_stack, simulated_stack };

/// Tells whether the file is a result, be it whole, unfinished or cut short. Any thread may ask.
bool is_result_file(const std::string& path);

/// Tells whether the name is free, or that of an empty file, a result or an earlier output of this
/// kind. For a result, any thread may ask.
bool may_replace(const std::string& path, OutputKind kind);
/// Refuses a name for which `may_replace` is false.
void check_may_replace(const std::string& path, OutputKind kind);

}  // namespace ringfold
