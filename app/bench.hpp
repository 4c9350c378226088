// ringfold bench
#pragma once

#include <optional>
#include <string>

#include "commands.hpp"
#include "parsing.hpp"

namespace ringfold::app {

struct BenchCommand {
  IntegrateCommand job;
  GeometryFiles geometry_files;
  std::optional<double> seconds;
  std::optional<std::string> scratch;
};

CLI::App* add_bench(CLI::App& app, BenchCommand& command);

/// Returns the exit code.
int run(const BenchCommand& command);

}  // namespace ringfold::app
