// A finished result and its outputs, as the writers of other formats and a background need them.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "result/description.hpp"

namespace ringfold {

/// It may lie in a file or in a caller's arrays.
struct ExportedResult {
  using ReadRow = std::function<std::vector<double>(const OutputDescription& output, bool errors,
                                                    std::size_t row)>;

  /// This is its path, if it has one.
  std::string name;
  ResultDescription description;
  std::vector<FrameStatus> status;
  ReadRow read_row;

  /// Returns the text of each geometry's PONI file.
  [[nodiscard]] std::vector<std::string> poni_texts() const;
};

/// Refuses a result that is unfinished. Only the job's HDF5 thread may use what it returns.
ExportedResult open_result(const std::string& path);

struct ExportedOutput {
  const ExportedResult& result;
  const OutputDescription& description;

  [[nodiscard]] const std::string& name() const { return description.name; }
  /// Returns "out.h5", or "out.h5, output cake".
  [[nodiscard]] std::string place() const;
  [[nodiscard]] const Axis& radial() const { return description.axes.back(); }
  /// Returns null unless the output is a cake.
  [[nodiscard]] const Axis* azimuthal() const {
    return description.axes.size() == 2 ? &description.axes.front() : nullptr;
  }
  [[nodiscard]] const ScanRecord& scan() const { return result.description.scan; }
  /// Returns NaN if it is unknown.
  [[nodiscard]] double wavelength_angstrom() const {
    return result.description.wavelength_angstrom;
  }
  [[nodiscard]] Bins read(std::size_t row) const;
};

}  // namespace ringfold
