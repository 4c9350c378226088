// Runs code that may crash or hang, such as a third party's driver, where it can do no harm.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <string_view>

namespace ringfold {

/// Returns the text that `work` returns in a forked process, which prints nothing. Throws an Error
/// with the message of what it throws, or one that says how `subject` crashed or ran out of time.
std::string run_in_child(std::string_view subject, std::chrono::seconds patience,
                         const std::function<std::string()>& work);

}  // namespace ringfold
