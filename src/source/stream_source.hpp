// The Source of a series that a recorder is receiving.
//
// Each turn takes the frames that have come since the last. If all were saved, the last turn
// samples them as it would their file, and makes again the rows that this changes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "platform/stopwatch.hpp"
#include "source/file_source.hpp"
#include "stream/series.hpp"

namespace ringfold {

/// Refuses a counter that neither a stream nor another file has.
void check_stream_counters(const Settings& job);

/// Returns the job's settings for one series, whose times are copied into its result.
Settings settings_for_series(const Settings& job, const Scan& scan);

class StreamSource final : public FileSource {
 public:
  /// There is a series for each geometry. They have all ended once the scan may grow no more.
  StreamSource(const Settings& job, const Scan& scan, std::vector<std::shared_ptr<Series>> series,
               CalibrationCache& calibrations);

  News look(std::vector<FrameStatus>& status) override;
  Step next(const Demand& demand) override;
  [[nodiscard]] ResultDescription describe() const override;

 private:
  /// Returns false while the shape of some series' frames is unknown.
  bool attach(const std::vector<Series::State>& states);
  News look_at_growing(std::vector<FrameStatus>& status, const std::vector<Series::State>& states);
  News look_at_ended(std::vector<FrameStatus>& status, const std::vector<Series::State>& states);
  /// Returns whether any row may have been made under other rules, and is pending again.
  bool forget_stale_rows(std::vector<FrameStatus>& status);

  const Scan& scan_;
  std::vector<std::shared_ptr<Series>> series_;
  GrowingFiles growing_;
  std::string pixel_rules_;
  /// This was the sum over the series at the latest opening.
  std::optional<std::size_t> arrived_;
  /// A row that has been tried and is not done may be waiting for a counter in another file.
  std::vector<bool> is_tried_;
  Stopwatch since_retry_;
  /// A log can change what it says of a row. This is empty without any factors.
  std::vector<RowFactors> factors_;
  /// This marks as done the rows that this turn leaves out.
  std::vector<FrameStatus> turn_;
};

}  // namespace ringfold
