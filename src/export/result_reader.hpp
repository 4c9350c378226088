// Reads a finished result back, a frame at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "export/pattern.hpp"
#include "hdf5/handle.hpp"

namespace ringfold {

struct StoredAxis {
  /// pyFAI's name.
  std::string unit;
  /// Ascending.
  std::vector<double> centres;
};

/// One of a result's outputs.
class StoredOutput {
 public:
  /// `name` is empty for the one output of a job that names none.
  StoredOutput(hid_t file, const std::string& path, std::string name);

  [[nodiscard]] const std::string& name() const { return name_; }
  /// "out.h5", or "out.h5, output cake".
  [[nodiscard]] const std::string& place() const { return place_; }
  [[nodiscard]] const StoredAxis& radial() const { return radial_; }
  /// Without centres unless the output is 2D.
  [[nodiscard]] const StoredAxis& azimuthal() const { return azimuthal_; }
  [[nodiscard]] bool has_errors() const { return errors_.valid(); }
  /// Each frame's `frame_status`.
  [[nodiscard]] const std::vector<std::uint8_t>& status() const { return status_; }

  /// What the frame was divided by, or 1.
  [[nodiscard]] double monitor(std::size_t frame) const {
    return monitor_.empty() ? 1 : monitor_[frame];
  }
  [[nodiscard]] Bins read(std::size_t frame) const;

 private:
  [[nodiscard]] std::vector<double> read_row(hid_t dataset, std::size_t frame) const;

  std::string name_;
  std::string place_;
  hdf5::Handle intensity_;
  hdf5::Handle errors_;
  StoredAxis radial_;
  StoredAxis azimuthal_;
  std::vector<double> norm_;
  std::vector<double> monitor_;
  std::vector<std::uint8_t> status_;
  double empty_ = 0;
};

struct StoredResult {
  hdf5::Handle file;
  std::optional<double> wavelength_angstrom;
  /// At least one. All have the same number of frames.
  std::vector<StoredOutput> outputs;
};

/// Refuses a file that is not a finished result, in a format that this release knows. With
/// `allow_partial`, one whose name says that it is unfinished passes.
StoredResult open_result(const std::string& path, bool allow_partial = false);

}  // namespace ringfold
