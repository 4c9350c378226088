// Turns sums into intensities and errors, and writes them to their rows.
#pragma once

#include "result/product.hpp"

namespace ringfold {

std::unique_ptr<Filler> open_pattern_filler(const ResultReader& laid_out, const File& file,
                                            const ResultDescription& description);

}  // namespace ringfold
