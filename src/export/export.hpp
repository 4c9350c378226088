// Turns a result into text patterns.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace ringfold {

/// All but the last member is the argument of `ringfold export` with the same name.
struct ExportOptions {
  std::string result;
  std::optional<std::string> format;
  /// A folder, or a file with the format's suffix.
  std::string output;
  std::optional<std::string> unit;
  std::optional<std::string> frames;
  std::optional<std::string> name;
  bool mean = false;
  bool overwrite = false;
  /// The outputs whose stored unit the user has just chosen.
  std::set<std::string> asked_outputs;
};

struct ExportReport {
  std::size_t files = 0;
  /// The folder, the one file, or a pattern such as "curve_*.xy".
  std::string place;
  /// Those selected, and those of them that the result holds no pattern for.
  std::size_t frames = 0;
  std::size_t lost = 0;
  /// Which were lost, and how: the first few stretches, a line each.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
  /// Then no file was written.
  bool interrupted = false;
};

/// Writes every file or, if it throws, none. `should_stop` is asked before each frame.
ExportReport export_patterns(const ExportOptions& options,
                             const std::function<bool()>& should_stop);

/// Refuses, before there is a result, a file's name to which it could not be exported.
void check_text_target(const std::string& path, bool overwrite);

}  // namespace ringfold
