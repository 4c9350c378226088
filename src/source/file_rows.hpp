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
#include "result/description.hpp"
#include "screening/negatives.hpp"

namespace ringfold {

/// Holds what a sample of one geometry's frames has shown.
struct SampleFindings {
  /// This is empty if there are no blank gaps.
  std::vector<std::uint8_t> blank_gaps;
  NegativeFindings negatives;
  Negatives meaning = Negatives::watched;
};

/// This is kept from one look at growing inputs to the next.
struct GrowingFiles {
  GrowingInputs inputs;
  /// There is one for each geometry, once a frame has come.
  std::vector<SampleFindings> samples;
  /// The inputs are whole now, but cannot be sampled again.
  bool has_ended = false;
};

/// Returns an input's name in a form that does not depend on where it was named from.
std::string full_name(const Input& input);

/// Locates any row on demand. Only the job's HDF5 thread may use it.
class FileRows {
 public:
  /// Holds the inputs of one geometry.
  struct Part {
    FrameSet frames;
    /// There is one image for all frames, or one for each.
    std::optional<FrameSet> variances;
  };

  /// Opens every input, image and counter, and refuses those that do not go together.
  /// `settings` outlives it. Inputs that are `growing` need not be whole, or agree in length.
  FileRows(const Settings& settings, CalibrationCache& calibrations,
           GrowingFiles* growing = nullptr);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// A shard has only its own rows, and numbers them from 0.
  [[nodiscard]] std::size_t rows() const { return selection_.count() / frames_per_row(); }
  [[nodiscard]] std::size_t frames_per_row() const { return settings_.frames_per_row; }
  [[nodiscard]] std::size_t pixels_per_row() const { return frames_per_row() * shape_.pixels(); }
  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] const std::shared_ptr<const Calibration>& calibration() const {
    return calibration_;
  }
  [[nodiscard]] const ScanRecord& scan() const { return scan_; }
  /// Returns the record of all shards together.
  [[nodiscard]] const ScanRecord& whole_scan() const { return whole_scan_ ? *whole_scan_ : scan_; }
  [[nodiscard]] const std::optional<PartFacts>& part_facts() const { return part_facts_; }
  /// Tells whether a row is made of several frames.
  [[nodiscard]] bool composite() const;
  /// Returns the files of the frames, of the variances and of all else, each without a copy.
  [[nodiscard]] std::vector<const Links*> links() const;
  [[nodiscard]] std::size_t missing_sources() const;
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  /// Returns a text that changes with the images, and with what negative values mean.
  [[nodiscard]] std::string pixel_rules() const;
  [[nodiscard]] const InputWatch& watch() const { return watch_; }
  /// Says, for each geometry, where the first frame of each row comes from.
  [[nodiscard]] std::vector<RowOrigins> origins() const;
  /// Returns a function for Batch::settle_negatives, which may outlive this object.
  [[nodiscard]] std::function<Frame(Frame)> negatives_settler(std::size_t part = 0) const;
  /// Returns what an engine must know about the frames that `row` returns. It has no patterns yet.
  [[nodiscard]] Reduction describe_frames();

  /// Goes by the first frame of the inputs, whichever are selected.
  bool is_decoded_on_host();
  /// Tells whether the row's first frame is there, without reading its pixels.
  bool seems_present(std::size_t row);
  /// A row with an unusable monitor or other factor gets a fault.
  Frame row(std::size_t row);
  /// Rows that were handed out stay readable.
  void close_inputs();

 private:
  void open_part(const ModuleSettings& own, GrowingInputs* growing);
  void keep_shard(Shard shard);
  void calibrate(CalibrationCache& calibrations, GrowingFiles* growing);
  /// Tells whether each frame's negative values are looked at on the host before all else.
  [[nodiscard]] bool settles_first(std::size_t part, PixelType type) const;
  Frame frame_of_part(std::size_t part, std::size_t index);
  Frame compose_row(std::size_t row);

  const Settings& settings_;
  Links side_links_;
  std::vector<std::string> warnings_;
  std::vector<Part> parts_;
  std::shared_ptr<const Calibration> calibration_;
  /// The parts' frames lie one below the other in this shape.
  Shape shape_;
  FrameSelection selection_;
  ScanRecord scan_;
  std::optional<ScanRecord> whole_scan_;
  std::optional<PartFacts> part_facts_;
  std::vector<SampleFindings> samples_;
  InputWatch watch_;
};

}  // namespace ringfold
