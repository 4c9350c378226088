// Guards the curves of a stream's frames that could not be saved, since nothing can make them
// again.
#pragma once

#include <optional>
#include <string>

#include "job/settings.hpp"

namespace ringfold {

/// Gives the partial result another name if it has rows that a resume could not make from the raw
/// files, which are the inputs of `settings`. Returns what to tell the user then.
std::optional<std::string> set_aside_unsaved_rows(const Settings& settings,
                                                  const std::string& output);

}  // namespace ringfold
