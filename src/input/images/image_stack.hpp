// A TIFF, EDF, CBF, NPY or Fit2D mask file as a stack.
#pragma once

#include <memory>

#include "input/stack.hpp"

namespace ringfold {

std::unique_ptr<Stack> open_image_stack(const std::shared_ptr<const File>& file,
                                        const StackOptions& options);

/// Whether the file begins as one of these formats does.
bool is_image_file(const File& file);

}  // namespace ringfold
