// Turns a result into the files of other programs.
#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "export/exported_output.hpp"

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
  std::string result;
  /// These are the paths that were written, without that of the index.
  std::vector<std::string> files;
  /// The folder, the one file, or a pattern such as "curve_*.xy".
  std::string place;
  /// Those selected, and those of them that the result holds no pattern for.
  std::size_t frames = 0;
  std::size_t lost = 0;
  /// Which were lost, and how: the first few stretches, a line each.
  std::vector<std::string> faults;
  std::vector<std::string> warnings;
};

std::string list_export_formats();

/// Refuses options that make no sense, whatever the result holds.
void check_export_options(const ExportOptions& options);

/// Writes every file or, if it throws, none. It may throw Interrupted. If there is a list of paths
/// that have been `written`, those are not replaced, and the new ones are added.
ExportReport export_result(const ExportedResult& result, const ExportOptions& options,
                           std::set<std::string>* written = nullptr);

/// Refuses, before there is a result, a file's name to which it could not be exported.
void check_text_target(const std::string& path, bool overwrite);

}  // namespace ringfold
