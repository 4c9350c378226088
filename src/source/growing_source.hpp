// The Source of a scan whose files are still being written.
//
// The inputs are opened anew for each turn, because HDF5 caches what it has read. The last turn
// reads them as finished files, and keeps only the rows whose chunks have not changed.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "source/file_source.hpp"

namespace ringfold {

class GrowingSource final : public FileSource {
 public:
  /// Each look takes the scan's inputs as they are by then.
  GrowingSource(const Settings& job, const Scan& scan, CalibrationCache& calibrations)
      : FileSource(settings_for(job, scan), calibrations), scan_(scan) {}

  News look(std::vector<FrameStatus>& status) override;
  Step next(const Demand& demand) override;
  void check_unchanged() const override { rows().watch().check_unchanged(true); }

 private:
  struct Place {
    std::size_t path_hash;
    std::size_t first_frame;
    std::size_t frames;
  };

  [[nodiscard]] FileWatch with_files(FileWatch watch, const std::vector<std::string>& inputs) const;
  /// Inputs that cannot be opened are no failure yet, but become the outline's obstacle.
  bool open_if_changed();
  /// Returns how many of the first rows still stand for the same frames.
  std::size_t count_unmoved_rows();
  /// Sets the rows that no longer hold to pending. Returns whether the result is out of date.
  bool forget_stale_rows(std::vector<FrameStatus>& status);
  void advance_frontier();
  void end_turn();

  const Scan& scan_;
  GrowingFiles growing_;
  std::optional<FileWatch> watch_;
  /// These are watched besides the inputs.
  std::vector<std::string> linked_files_;
  /// Each geometry has a place for each of its inputs.
  std::vector<std::vector<Place>> places_;
  std::string pixel_rules_;
  /// No frame has been seen from this row on.
  std::size_t frontier_ = 0;
  /// Each row has a hash of the chunk and the factors that it was made of, or 0 if that is unknown.
  std::vector<std::size_t> origins_;
};

}  // namespace ringfold
