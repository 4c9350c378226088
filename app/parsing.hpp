// How ringfold and ringfold-mpi use CLI11.
#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "commands.hpp"
#include "job/options/geometry_files.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold::app {

/// CLI11 would read "010" as 8 and "" as 0, and follow the locale.
template <class T>
T parse_value(const std::string& flag, const std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return text;
  } else {
    if (const std::optional<T> number = parse_number<T>(text)) return *number;
    fail<UsageError>("{} takes a {}, not '{}'", flag,
                     std::is_integral_v<T> ? "whole number" : "number", text);
  }
}

template <class T, class Target>
CLI::Option* add_value(CLI::App& app, const std::string& flag, std::string_view value_name,
                       Target& target, const std::string& help) {
  const auto store = [flag, &target](const std::string& text) {
    target = parse_value<T>(flag, text);
  };
  const std::string names = flag == "--output" ? "-o," + flag : flag;
  return app.add_option_function<std::string>(names, store, help)
      ->type_name(std::string(value_name));
}

/// `files` collects those of the geometries, for `distribute`.
void add_job_options(CLI::App& parser, IntegrateCommand& command, GeometryFiles& files);

/// Returns an exit code if the help or the version was asked for, and has been printed.
std::optional<int> parse(CLI::App& app, const std::vector<std::string>& arguments);

}  // namespace ringfold::app
