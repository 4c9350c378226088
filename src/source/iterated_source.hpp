// Frames that can be read only once, and whose number shows only at their end.
#pragma once

#include "source/file_source.hpp"

namespace ringfold {

/// The job's one input is an open-ended FrameFeed. Each turn takes it for twice as long as the
/// last.
class IteratedSource final : public FileSource {
 public:
  /// Refuses the options that need the length, or a second reading.
  IteratedSource(Settings settings, CalibrationCache& calibrations);

  News look(std::vector<FrameStatus>& status) override;
  Step next(const Demand& demand) override;

 private:
  std::shared_ptr<FrameFeed> feed_;
  GrowingFiles growing_;
  /// This is set once a frame has been asked for that the feed does not have.
  std::optional<std::size_t> length_;
};

}  // namespace ringfold
