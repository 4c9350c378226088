// The subcommands, and what they share.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "export/export.hpp"
#include "ringfold/options.hpp"
#include "run/summary.hpp"
#include "tools/compress/compress.hpp"
#include "tools/simulate/simulate.hpp"

namespace ringfold::app {

struct IntegrateCommand {
  JobOptions options;
  bool quiet = false;
};

struct MergeCommand {
  std::vector<std::string> parts;
  std::string output;
  bool overwrite = false;
  bool quiet = false;
};

struct ExportCommand {
  ExportOptions options;
  bool quiet = false;
};

struct CompressCommand {
  CompressOptions options;
  bool quiet = false;
};

struct InspectCommand {
  std::string input;
  std::optional<std::size_t> channel;
  bool json = false;
};

struct DevicesCommand {
  bool json = false;
};

// Each returns the exit code. `command_line` is recorded in the result.
int run(const IntegrateCommand& command, const std::string& command_line);
int run(const CompressCommand& command, const std::string& command_line);
int run(const MergeCommand& command);
int run(const ExportCommand& command);
int run(const InspectCommand& command);
int run(const DevicesCommand& command);
int run(const Simulation& command);

}  // namespace ringfold::app
