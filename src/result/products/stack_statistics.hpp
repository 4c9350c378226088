// Each pixel's sum, maximum, variance and count over a whole scan: --stack-stats.
#pragma once

#include <map>
#include <string>

#include "result/product.hpp"

namespace ringfold {

/// Returns the images by their names. An unfinished result has none, since they are written last.
std::map<std::string, LoadedArray> load_stack_images(const ResultReader& stored,
                                                     const ResultDescription& description);

/// Prepares the merging of parts that were written without their sums, as under MPI. Refuses them
/// unless the `totals` make up for that.
void supply_totals(ResultDescription& whole, const Totals& totals, const std::string& first_part);

}  // namespace ringfold
