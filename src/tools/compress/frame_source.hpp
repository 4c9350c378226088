// The frames that are to be compressed: which, of what type, and in what shape.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "input/frame_selection.hpp"
#include "input/frame_set.hpp"
#include "tools/compress/compress.hpp"
#include "tools/compress/gaps.hpp"

namespace ringfold {

struct SourceFrame {
  Frame frame;
  /// This is null if the frame's input has no gaps.
  std::shared_ptr<const Gaps> gaps;
};

/// Only the job's HDF5 thread may use it.
class FrameSource {
 public:
  /// Refuses inputs of which no frame is there.
  explicit FrameSource(const CompressOptions& options);

  [[nodiscard]] const FrameSet& inputs() const { return inputs_; }
  [[nodiscard]] const FrameSelection& selection() const { return selection_; }
  [[nodiscard]] std::size_t rows() const { return selection_.count(); }
  [[nodiscard]] PixelType type() const { return type_; }
  /// Returns the shape of a single input of which all frames are taken, and otherwise one axis.
  [[nodiscard]] std::vector<std::size_t> scan_shape() const;
  /// Lists every file that the inputs name, lead to or hold.
  [[nodiscard]] const Links& files() const { return files_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Refuses a frame of another type.
  SourceFrame locate(std::size_t row);

 private:
  std::vector<InputName> list_inputs(const std::vector<std::string>& texts);
  [[nodiscard]] PixelType first_type();
  void check_type(const Frame& frame) const;
  const std::shared_ptr<const Gaps>& gaps_at(std::size_t index);

  StackOptions stack_options_;
  FrameList slice_;
  Links files_;
  std::vector<std::string> warnings_;
  FrameSet inputs_;
  FrameSelection selection_;
  PixelType type_ = PixelType::uint8;
  const Input* gaps_input_ = nullptr;
  std::shared_ptr<const Gaps> gaps_;
};

}  // namespace ringfold
