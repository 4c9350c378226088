// A failure that the system has a number for, from which Python chooses its exception.
#pragma once

#include <string>

#include "ringfold/error.hpp"

namespace ringfold {

class FileError : public Error {
 public:
  FileError(int code, const std::string& message) : Error(message), code_(code) {}

  /// Returns a value of errno.
  [[nodiscard]] int code() const { return code_; }

 private:
  int code_;
};

}  // namespace ringfold
