#include "job/options/geometry_files.hpp"

#include <utility>

#include "job/options/option_table.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"

namespace ringfold {

void distribute(GeometryFiles files, JobOptions& options) {
  const std::size_t count = files["poni"].size();
  if (count > 1) {
    if (options.inputs.size() != count) {
      fail<UsageError>(
          "--poni is given {} times for {}; each geometry takes one INPUT (quote a glob)", count,
          count_of(options.inputs.size(), "INPUT"));
    }
    for (const std::string& input : std::exchange(options.inputs, {}))
      options.geometries.emplace_back().inputs = {input};
  }
  for (const GeometryOption& option : kGeometryOptions) {
    const std::vector<std::string>& paths = files[option.name];
    if (option.name == "mask" && count <= 1) {
      find_option("mask")->set_values(paths, options);
    } else if (paths.size() == 1) {
      options.*option.shared = paths.front();
    } else if (paths.size() == count) {
      for (std::size_t index = 0; index < count; ++index)
        options.geometries[index].*option.own = paths[index];
    } else if (!paths.empty()) {
      fail<UsageError>("--{} is given {} times; give it once, or once for each --poni", option.name,
                       paths.size());
    }
  }
}

}  // namespace ringfold
