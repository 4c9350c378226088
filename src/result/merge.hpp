// Joins the parts that shards wrote.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "result/product.hpp"
#include "ringfold/integrate.hpp"

namespace ringfold {

struct Merge {
  /// They may come in any order.
  std::vector<std::string> parts;
  std::string output;
  bool overwrite = false;
};

/// The result is the one that a single job would have written, and the parts stay as they are.
/// Refuses parts that are missing, doubled, unfinished or of different jobs. `totals` are for parts
/// that were written without theirs.
ScanReport merge_parts(const Merge& merge, const std::function<void(const std::string&)>& warn,
                       const Totals& totals = {});

}  // namespace ringfold
