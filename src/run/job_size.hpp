// Tells whether a job is large enough to repay the opening of a GPU.
#pragma once

#include "job/settings.hpp"

namespace ringfold {

/// `pixels` are those of all its frames. The threads take no part in the answer, so that the same
/// job gives the same bits with any number of them.
bool repays_gpu(const Settings& settings, double pixels, bool is_decoded_on_host);

}  // namespace ringfold
