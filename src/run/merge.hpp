// Joins the parts that shards wrote.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/pixel_sums.hpp"
#include "platform/shape.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

struct Merge {
  /// In any order.
  std::vector<std::string> parts;
  std::string output;
  bool overwrite = false;
  /// The stack's sums, if the parts were written without theirs.
  std::optional<Shape> stack_shape{};
  std::span<const PixelSums> stack_sums{};
};

/// The result is the one that a single job would have written, and the parts stay as they are.
/// Refuses parts that are missing, doubled, unfinished or of different jobs.
ScanReport merge_parts(const Merge& merge, const JobObserver& observer);

}  // namespace ringfold
