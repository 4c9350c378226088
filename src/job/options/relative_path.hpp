// Paths that a file of settings names.
#pragma once

#include <string>

namespace ringfold {

/// `name` is a path, `file::/dataset` or a silx URL. A relative one starts at the folder of
/// `owner`.
std::string path_beside(const std::string& owner, const std::string& name);

/// Does the same for an input, which may be a glob although the folder's name never is.
std::string input_beside(const std::string& owner, const std::string& name);

}  // namespace ringfold
