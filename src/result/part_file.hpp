// A shard's result holds all that merging needs, so that neither inputs nor a plan are.
#pragma once

#include <cstddef>
#include <string>

#include "result/result_description.hpp"

namespace ringfold {

/// The sum and the sum of squares in two parts each, the maximum and the count.
inline constexpr std::size_t kStoredSumsPerPixel = 6;

void write_part_facts(const hdf5::Node& entry, const PartFacts& facts,
                      const ResultDescription& description);

/// What the part was laid out from. Refuses any other file.
ResultDescription read_part(const std::string& path);

}  // namespace ringfold
