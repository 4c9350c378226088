// The frames of a whole job: several inputs, joined, and located only as they are needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/file_stamp.hpp"
#include "input/stack.hpp"

namespace ringfold {

/// What opening an input tells.
struct InputFacts {
  StackInfo info;
  Links links;
  /// Null if it excludes nothing. Inputs in a row that have the same mask share it.
  std::shared_ptr<const std::vector<std::uint8_t>> mask;
};

/// For inputs that are still being written, and are looked at again and again.
struct GrowingInputs {
  std::map<std::pair<std::string, std::optional<std::string>>, std::pair<InputFacts, FileWatch>>
      known;
};

/// Opens each input once to learn its size, and afterwards keeps one open at a time.
/// To be used from the job's HDF5 thread.
class FrameSet {
 public:
  struct Input {
    InputName name;
    StackInfo info;
    std::size_t first_frame = 0;
    /// Set if none of its frames can be had.
    std::optional<Fault> fault;

    /// The path of an HDF5 stack, also if it was not named. Empty for an image file.
    [[nodiscard]] std::string dataset() const {
      return info.name == name.path ? "" : info.name.substr(name.path.size() + 2);
    }
  };

  /// Throws if the shapes of the frames differ, or an input cannot be opened. In a series of
  /// single images, where it is clear what was lost, a damaged file counts as a damaged frame.
  /// With `growing`, the frames end before the first later input that cannot be opened yet.
  FrameSet(const std::vector<InputName>& names, const StackOptions& options, bool use_stored_masks,
           GrowingInputs* growing = nullptr);

  [[nodiscard]] bool growing() const { return growing_ != nullptr; }
  [[nodiscard]] std::size_t size() const { return frames_; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  [[nodiscard]] const Links& links() const { return links_; }
  /// What any of the inputs excludes. Empty if there is nothing.
  [[nodiscard]] const std::vector<std::uint8_t>& mask() const { return mask_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  FrameSurvey survey(std::size_t index);
  Frame frame(std::size_t index);
  /// Frames that were handed out stay readable.
  void close_input() { open_stack_.reset(); }

 private:
  void add(const InputName& name, bool use_stored_masks);
  InputFacts examine(const InputName& name, bool use_stored_masks);
  InputFacts recall(const InputName& name, bool use_stored_masks);
  void number_frames();
  /// Opens the input that holds a frame, unless it is open or has a fault, and returns it.
  const Input& open_holder(std::size_t index);

  StackOptions options_;
  GrowingInputs* growing_;
  std::vector<Input> inputs_;
  Shape shape_;
  std::size_t frames_ = 0;
  Links links_;
  std::vector<std::uint8_t> mask_;
  std::shared_ptr<const std::vector<std::uint8_t>> latest_mask_;
  std::vector<std::string> warnings_;

  std::size_t open_input_ = 0;
  std::unique_ptr<Stack> open_stack_;
};

}  // namespace ringfold
