// Throws the project's errors with a formatted message.
#pragma once

#include <fmt/format.h>

#include <string>
#include <system_error>
#include <utility>

#include "ringfold/error.hpp"

namespace ringfold {

/// Hundreds of inlined copies would cost compile time and gain nothing.
template <class Exception = Error, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> format,
                                                 Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

/// Returns the system's words for an errno value.
inline std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace ringfold
