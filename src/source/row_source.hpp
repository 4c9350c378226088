// A job's inputs, and how each row of its result is made of their frames.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/reduction.hpp"
#include "input/frame_set.hpp"
#include "input/input_watch.hpp"
#include "job/calibration_cache.hpp"
#include "result/result_description.hpp"
#include "screening/negatives.hpp"

namespace ringfold {

/// What a sample of one geometry's frames has shown.
struct SampleFindings {
  /// Empty if there are none.
  std::vector<std::uint8_t> blank_gaps;
  NegativeFindings negatives;
  Negatives meaning = Negatives::watched;
};

/// What is kept from one look at growing inputs to the next.
struct GrowingSource {
  GrowingInputs inputs;
  /// For each geometry, once a frame has come.
  std::vector<SampleFindings> samples;
};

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
  /// `settings` outlives it. Inputs that are `growing` need not be whole, or agree in length.
  RowSource(const Settings& settings, CalibrationCache& calibrations,
            GrowingSource* growing = nullptr);

  /// A shard has only its own, and numbers them from 0.
  [[nodiscard]] std::size_t rows() const { return selection_.count / frames_per_row(); }
  [[nodiscard]] std::size_t frames_per_row() const { return settings_.frames_per_row; }
  [[nodiscard]] std::size_t pixels_per_row() const { return frames_per_row() * shape_.pixels(); }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  /// With a module for each part.
  [[nodiscard]] const std::shared_ptr<const Calibration>& calibration() const {
    return calibration_;
  }
  /// For the rows.
  [[nodiscard]] const Scan& scan() const { return scan_; }
  /// For all shards together.
  [[nodiscard]] const Scan& whole_scan() const { return whole_scan_ ? *whole_scan_ : scan_; }
  [[nodiscard]] const std::optional<PartFacts>& part_facts() const { return part_facts_; }
  /// Whether a row is made of several frames.
  [[nodiscard]] bool composite() const;
  [[nodiscard]] const Findings& findings() const { return findings_; }
  [[nodiscard]] const std::vector<SampleFindings>& samples() const { return samples_; }
  [[nodiscard]] const InputWatch& watch() const { return watch_; }
  /// For each geometry, where the first frame of each row comes from.
  [[nodiscard]] std::vector<RowOrigins> origins() const;
  /// For Batch::settle_negatives. What it returns may outlive the source.
  [[nodiscard]] std::function<Frame(Frame)> negatives_settler(std::size_t part = 0) const;

  /// What an engine must know about the frames that `row` returns. It has no patterns yet.
  [[nodiscard]] Reduction describe_frames();

  /// Without reading pixels: whether the row's first frame is there.
  bool seems_present(std::size_t row);
  /// A row whose monitor is unusable gets a fault.
  Frame row(std::size_t row);
  /// Rows that were handed out stay readable.
  void close_inputs();

 private:
  void open_part(const ModuleSettings& own, GrowingInputs* growing);
  void keep_shard(Shard shard);
  void calibrate(CalibrationCache& calibrations, GrowingSource* growing);
  Frame frame_of_part(std::size_t part, std::size_t index);
  Frame compose_row(std::size_t row);

  const Settings& settings_;
  Findings findings_;
  std::vector<Part> parts_;
  std::shared_ptr<const Calibration> calibration_;
  /// Of the parts' frames, one below the other.
  Shape shape_;
  FrameSelection selection_;
  Scan scan_;
  std::optional<Scan> whole_scan_;
  std::optional<PartFacts> part_facts_;
  std::vector<SampleFindings> samples_;
  InputWatch watch_;
};

}  // namespace ringfold
