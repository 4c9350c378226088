// Compiled programs on disk, in the user's cache folder. Whatever goes wrong there is a miss.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ringfold::opencl {

/// `recipe` is all that the binary depends on: device, driver, options and source.
std::optional<std::string> find_binary(std::string_view recipe);

/// Other processes see the whole entry or none.
void keep_binary(std::string_view recipe, std::string_view binary);

}  // namespace ringfold::opencl
