// Where the arrays that a job fills lie in a result. Each is contiguous.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "result/result_description.hpp"

namespace ringfold {

/// The offsets of one output's rows.
struct RowArrays {
  std::size_t output = 0;
  /// Whether the rows lie in the order of Scan::place_in_map.
  bool in_map_order = false;
  std::uint64_t intensity = 0;
  std::optional<std::uint64_t> errors;
  std::uint64_t status = 0;
};

struct StackArrays {
  std::uint64_t sum;
  std::uint64_t largest;
  std::uint64_t variance;
  std::uint64_t count;
  /// Only in a part.
  std::optional<std::uint64_t> exact_sums;
};

struct ResultLayout {
  /// The status of the first is the one that counts on resuming.
  std::vector<RowArrays> rows;
  std::optional<StackArrays> stack;
};

/// Throws if the file is not a result, whole or partial, in a format that this release knows.
hdf5::Handle open_result_file(const std::string& path);
std::string read_fingerprint(const std::string& path);
/// That of the first output.
std::vector<FrameStatus> read_stored_status(const std::string& path);
/// The inputs of the first geometry, as "file" or "file::/dataset".
std::vector<std::string> read_input_names(const std::string& path);

/// Throws unless the file has the arrays that `description` calls for.
ResultLayout locate_arrays(const std::string& path, const ResultDescription& description);

}  // namespace ringfold
