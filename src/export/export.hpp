// Turns a result into text patterns.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace ringfold {

/// Each member is the argument of `ringfold export` with the same name.
struct ExportOptions {
  std::string result;
  std::string format;
  std::string folder;
  std::optional<std::string> frames;
  std::optional<std::string> name;
  bool mean = false;
  bool overwrite = false;
};

struct ExportReport {
  std::size_t files = 0;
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

}  // namespace ringfold
