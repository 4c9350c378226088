// An image file as a stack: of a format that ringfold reads, packed or not, or of one of fabio's.
#pragma once

#include <memory>

#include "input/stack.hpp"

namespace ringfold {

std::unique_ptr<Stack> open_image_stack(const std::shared_ptr<const File>& file,
                                        const StackOptions& options);

/// Whether the file begins as one of ringfold's own formats does.
bool is_image_file(const File& file);

}  // namespace ringfold
