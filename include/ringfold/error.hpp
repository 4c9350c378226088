// The exceptions that ringfold throws on purpose.
#pragma once

#include <stdexcept>

namespace ringfold {

/// A job cannot go on. The message names the place, the fault and, where there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The options make no sense, whatever the files hold.
class UsageError : public Error {
 public:
  using Error::Error;
};

}  // namespace ringfold
