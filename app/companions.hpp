// `ringfold NAME` runs the program `ringfold-NAME`, as git does.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ringfold::app {

/// For --help.
std::string describe_companions();

/// Returns the path of a program that lies beside this one or in PATH. `own_name` is argv[0].
std::optional<std::string> find_program(const std::string& own_name, std::string_view name);

/// Replaces this process with the program for the first argument, or throws. `own_name` is argv[0].
/// A refusal may suggest one of `own_commands`.
[[noreturn]] void run_companion(const std::string& own_name, std::vector<std::string> arguments,
                                std::vector<std::string> own_commands);

}  // namespace ringfold::app
