// Refuses options that make no sense, whatever the files hold.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ringfold/error.hpp"
#include "ringfold/options.hpp"

namespace ringfold {

/// Names the options at fault, so that a message can say which file and line gave them.
class OptionError : public UsageError {
 public:
  OptionError(std::vector<std::string_view> options, const std::string& message)
      : UsageError(message), options_(std::move(options)) {}

  [[nodiscard]] const std::vector<std::string_view>& options() const { return options_; }

 private:
  std::vector<std::string_view> options_;
};

/// Whether `unit` is set and names an azimuth.
bool is_azimuth(const std::optional<std::string>& unit);
bool uses_grazing_unit(const JobOptions& options);

/// Each option on its own.
void check_values(const JobOptions& options);
/// How the options that hold for the whole job go together.
void check_job(const JobOptions& options);
/// How those of one output do.
void check_output(const JobOptions& options);

}  // namespace ringfold
