// `ringfold NAME` runs the program `ringfold-NAME`, as git does.
#pragma once

#include <string>
#include <vector>

namespace ringfold::app {

/// For --help.
std::string describe_companions();

/// Replaces this process with the program for the first argument, or throws. `own_name` is argv[0].
[[noreturn]] void run_companion(const std::string& own_name, std::vector<std::string> arguments);

}  // namespace ringfold::app
