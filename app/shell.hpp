// Commands as text that a POSIX shell reads back unchanged.
#pragma once

#include <string>
#include <vector>

namespace ringfold::app {

std::string shell_command(const std::vector<std::string>& words);

}  // namespace ringfold::app
