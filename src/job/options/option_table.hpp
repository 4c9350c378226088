// The one definition of a job's options. The command line, the job file and the provenance derive
// from it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ringfold/options.hpp"

namespace ringfold {

enum class OptionRole : std::uint8_t {
  /// It changes the numbers in the result.
  result,
  /// It leads to something whose content changes the result, such as a file or a counter.
  input_file,
  /// It changes only how the job runs, or where it writes.
  run,
};

enum class OptionScope : std::uint8_t {
  job,
  /// Each named output may have a value of its own.
  output,
};

struct Option {
  template <class... Types>
  using MemberOf = std::variant<Types JobOptions::*...>;

  /// The name has underscores where the flag has hyphens.
  std::string_view name;
  MemberOf<bool, std::optional<int>, std::optional<double>, std::optional<std::string>,
           std::optional<std::array<int, 2>>, std::optional<std::array<double, 2>>,
           std::vector<double>, std::vector<std::string>>
      member;
  OptionRole role;
  /// FILE marks a path, and COUNTER a counter, with or without a file before it. An "X|" before
  /// that allows a number in its place.
  std::string_view value_name;
  std::string help;
  OptionScope scope = OptionScope::job;
  /// If the option may be repeated and `member` holds only its first value, this has the others.
  std::vector<std::string> JobOptions::* more = nullptr;
  /// If the word "auto" may stand for the option's values, this says whether it does.
  bool JobOptions::* automatic = nullptr;
  /// The help lists it under this heading.
  std::string_view group{};

  [[nodiscard]] std::string flag() const;
  [[nodiscard]] bool takes_counter() const { return value_name.ends_with("COUNTER"); }
  [[nodiscard]] bool takes_number_as_text() const { return value_name.starts_with("X|"); }
  /// These two are for an option that has `more`.
  [[nodiscard]] std::vector<std::string> values_in(const JobOptions& options) const;
  void set_values(const std::vector<std::string>& values, JobOptions& options) const;
  [[nodiscard]] bool is_set_in(const JobOptions& options) const;
  /// Returns the option's value if it is set, with spaces between several.
  [[nodiscard]] std::optional<std::string> text_in(const JobOptions& options) const;
  void unset_in(JobOptions& options) const;
};

/// Lists all options but the inputs and the geometries, in the order of the help text.
std::span<const Option> option_table();

/// Returns null if no option has that name.
const Option* find_option(std::string_view name);

/// Names a kind of file of which each of several geometries may have its own.
struct GeometryOption {
  std::string_view name;
  std::optional<std::string> GeometryOptions::* own;
  std::optional<std::string> JobOptions::* shared;
};

inline constexpr auto kGeometryOptions = std::to_array<GeometryOption>({
    {"poni", &GeometryOptions::poni, &JobOptions::poni},
    {"mask", &GeometryOptions::mask, &JobOptions::mask},
    {"flat", &GeometryOptions::flat, &JobOptions::flat},
    {"dark", &GeometryOptions::dark, &JobOptions::dark},
    {"absorption", &GeometryOptions::absorption, &JobOptions::absorption},
    {"variance", &GeometryOptions::variance, &JobOptions::variance},
});

inline constexpr std::string_view kAutomatic = "auto";
inline constexpr int kDefaultClippingRounds = 5;
inline constexpr double kDefaultIdleSeconds = 60;

/// Returns the defaults that depend on no other option.
JobOptions default_options();

/// Gives each option that is unset in `options` its value in `fallback`.
void fill_unset(JobOptions& options, const JobOptions& fallback);

}  // namespace ringfold
