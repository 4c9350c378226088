// Where an aborted scan ended, in storage that was there before its frames.
#pragma once

#include <cstddef>

#include "input/stack.hpp"

namespace ringfold {

/// The frames up to the last one that is not all fill value. A stack that is `growing` is asked
/// again and again, and is taken to have no dark frames, so that only a few need to be read.
std::size_t count_written_frames(Stack& stack, std::size_t frames, bool growing);

}  // namespace ringfold
