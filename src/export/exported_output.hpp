// One output of a finished result, as the writers of other formats need it.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "export/pattern.hpp"
#include "result/reader.hpp"

namespace ringfold {

struct ExportedOutput {
  const ResultReader& stored;
  const ResultDescription& result;
  const OutputDescription& description;

  [[nodiscard]] const std::string& name() const { return description.name; }
  /// Returns "out.h5", or "out.h5, output cake".
  [[nodiscard]] std::string place() const;
  [[nodiscard]] const Axis& radial() const { return description.axes.back(); }
  /// Returns null unless the output is a cake.
  [[nodiscard]] const Axis* azimuthal() const {
    return description.axes.size() == 2 ? &description.axes.front() : nullptr;
  }
  /// Returns what the frame was divided by, or 1.
  [[nodiscard]] double monitor(std::size_t frame) const {
    return result.scan.monitor ? result.scan.monitor->values[frame] : 1;
  }
  [[nodiscard]] Bins read(std::size_t frame) const;
};

}  // namespace ringfold
