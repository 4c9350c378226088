// The one definition of a job's options. The command line and the provenance derive from it.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "ringfold/options.hpp"

namespace ringfold {

enum class OptionRole : std::uint8_t {
  /// It changes the numbers in the result.
  result,
  /// It names a file to read, whose content does.
  input_file,
  /// It changes only how the job runs, or where it writes.
  run,
};

struct Option {
  /// With underscores. The flag has hyphens instead.
  std::string_view name;
  std::variant<bool JobOptions::*, std::optional<int> JobOptions::*,
               std::optional<double> JobOptions::*, std::optional<std::string> JobOptions::*>
      member;
  OptionRole role;
  std::string_view value_name;
  std::string help;

  [[nodiscard]] std::string flag() const;
  /// Its value, if it is set.
  [[nodiscard]] std::optional<std::string> text_in(const JobOptions& options) const;
};

/// All but the inputs, in the order of the help text.
std::span<const Option> option_table();

JobOptions default_options();

/// Gives each option that is unset in `options` its value in `fallback`.
void fill_unset(JobOptions& options, const JobOptions& fallback);

}  // namespace ringfold
