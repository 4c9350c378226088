// A job's inputs, and how each row of its result is made of their frames.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/reduction.hpp"
#include "input/frame_set.hpp"
#include "output/result_description.hpp"
#include "pipeline/calibration.hpp"
#include "pipeline/suspect_log.hpp"

namespace ringfold {

/// To be used from the job's HDF5 thread.
class RowSource {
 public:
  /// The inputs of one geometry.
  struct Part {
    FrameSet frames;
    /// One image for all frames, or one for each.
    std::optional<FrameSet> variances;
  };

  /// Opens every input, image and counter, and refuses those that do not go together.
  /// `settings` outlives it.
  explicit RowSource(const Settings& settings);

  [[nodiscard]] std::size_t rows() const { return selection_.count / settings_.frames_per_row; }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// One for each part.
  [[nodiscard]] std::span<const Module> modules() const { return modules_; }
  [[nodiscard]] const Scan& scan() const { return scan_; }
  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] SuspectLog& suspects() { return suspects_; }

  /// What an engine must know about the frames that `row` returns. It has no patterns yet.
  [[nodiscard]] Reduction describe_frames();

  /// Without reading pixels: whether the row's first frame is there.
  bool seems_present(std::size_t row);
  /// A row whose monitor is unusable gets a fault.
  Frame row(std::size_t row);

 private:
  void open_part(const ModuleSettings& own);
  [[nodiscard]] bool composite() const;
  Frame compose_row(std::size_t row);

  const Settings& settings_;
  Findings findings_;
  std::vector<Part> parts_;
  std::vector<Module> modules_;
  /// Of the parts' frames, one below the other.
  Shape shape_;
  FrameSelection selection_;
  Scan scan_;
  SuspectLog suspects_;
};

}  // namespace ringfold
