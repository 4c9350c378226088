// Paths that a file of settings names.
#pragma once

#include <string>

namespace ringfold {

/// `name` is a path, `file::/dataset`, a glob or a URL. A relative one starts at the folder of
/// `owner`.
std::string path_beside(const std::string& owner, const std::string& name);

}  // namespace ringfold
