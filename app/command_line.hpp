// Parses the arguments and runs the subcommand.
#pragma once

#include <string>
#include <vector>

namespace ringfold::app {

/// `arguments` leaves out the program's name. Returns the exit code, or throws.
int run_command_line(const std::string& own_name, const std::vector<std::string>& arguments);

}  // namespace ringfold::app
