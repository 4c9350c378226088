// --job: options, named outputs and geometries in TOML.
#pragma once

#include <string>
#include <vector>

#include "job/options/option_layer.hpp"

namespace ringfold {

struct OutputLayer {
  std::string name;
  OptionLayer layer;
};

struct JobFile {
  /// This is the file's content as UTF-8.
  std::string text;
  OptionLayer top;
  /// They are in the order of the file.
  std::vector<OutputLayer> outputs;
};

/// Checks keys and types, not values. Relative paths start at the file's own folder.
JobFile read_job_file(const std::string& path);

}  // namespace ringfold
