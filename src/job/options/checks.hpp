// Refuses options that make no sense, whatever the files hold.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ringfold/error.hpp"
#include "ringfold/options.hpp"

namespace ringfold {

/// An option within a message. It is spelled as a flag or as a file's key when that is printed.
struct Named {
  std::string_view option;
};

using Wording = std::vector<std::variant<std::string, Named>>;

std::string as_flag(std::string_view option);

/// Names the options at fault, so that a message can say which file and line gave them.
class OptionError : public UsageError {
 public:
  OptionError(std::vector<std::string_view> options, Wording wording);

  [[nodiscard]] const std::vector<std::string_view>& options() const { return options_; }
  [[nodiscard]] std::string worded(const std::function<std::string(std::string_view)>& spell) const;

 private:
  std::vector<std::string_view> options_;
  Wording wording_;
};

/// Tells whether `unit` is set and names an azimuth.
bool has_stream_input(const JobOptions& options);
bool is_azimuth(const std::optional<std::string>& unit);
bool uses_grazing_unit(const JobOptions& options);

/// Checks each option on its own.
void check_values(const JobOptions& options);
/// Checks how the options that hold for the whole job go together.
void check_job(const JobOptions& options);
/// Checks how the options of one output go together.
void check_output(const JobOptions& options);

}  // namespace ringfold
