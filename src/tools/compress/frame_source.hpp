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
  /// Null if its input has none.
  std::shared_ptr<const Gaps> gaps;
};

/// To be used from the job's HDF5 thread.
class FrameSource {
 public:
  /// Refuses inputs of which no frame is there.
  explicit FrameSource(const CompressOptions& options);

  [[nodiscard]] const FrameSet& inputs() const { return inputs_; }
  [[nodiscard]] const FrameSelection& selection() const { return selection_; }
  [[nodiscard]] std::size_t rows() const { return selection_.count; }
  [[nodiscard]] PixelType type() const { return type_; }
  /// That of the input, if there is one and all its frames are taken. Otherwise one axis.
  [[nodiscard]] std::vector<std::size_t> scan_shape() const;
  /// Every file that the inputs name, lead to or hold.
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
  FrameSlice slice_;
  Links files_;
  std::vector<std::string> warnings_;
  FrameSet inputs_;
  FrameSelection selection_;
  PixelType type_ = PixelType::uint8;
  const FrameSet::Input* gaps_input_ = nullptr;
  std::shared_ptr<const Gaps> gaps_;
};

}  // namespace ringfold
