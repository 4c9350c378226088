// Parses JSON that comes from users.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {

/// `what` begins the message if `text` is anything but an object.
inline nlohmann::json parse_json_object(std::string_view text, const std::string& what) {
  // Printing a value recurses, so nesting is bounded here.
  const auto limit_depth = [&](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    if (depth > limits::kLinkDepth) fail("{} is nested too deeply", what);
    return true;
  };
  try {
    nlohmann::json value = nlohmann::json::parse(text, limit_depth, true, /*ignore_comments=*/true);
    if (!value.is_object()) fail("{} is not a JSON object", what);
    return value;
  } catch (const nlohmann::json::exception& error) {
    // The library's message starts with its own code in brackets.
    const std::string_view reason = error.what();
    fail("{} is not a JSON object: {}", what, reason.substr(reason.find(' ') + 1, 200));
  }
}

}  // namespace ringfold
