// From what users type to files and datasets.
#pragma once

#include <string>
#include <vector>

#include "input/stack.hpp"

namespace ringfold {

/// Takes `file`, `file::/dataset` and `silx:file?/dataset`. An existing file's name is never split.
InputName parse_input_name(const std::string& text);

/// Also expands globs, with numbers in their natural order. One that matches nothing is an error.
std::vector<InputName> expand_inputs(const std::vector<std::string>& texts);

}  // namespace ringfold
