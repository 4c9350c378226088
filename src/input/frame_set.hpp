// The frames of a whole job: several inputs, joined, and located only as they are needed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/input.hpp"
#include "platform/file_stamp.hpp"

namespace ringfold {

struct FrameSetOptions {
  std::optional<std::size_t> channel{};
  /// Whether the masks and the limits that the files hold for their detector apply.
  bool heeds_detector = true;
  /// Whether frames get markers for their dummies and their own masks, or stay as they are stored.
  bool marks_pixels = true;
  /// Whether the files that a numbered series lacks count as missing frames.
  bool finds_series_gaps = true;
  /// So many open the files that are slow to open. The default is all that the process may use.
  std::optional<std::size_t> threads{};
};

/// For inputs that are still being written, and are looked at again and again.
struct GrowingInputs {
  struct Known {
    std::shared_ptr<const InputFacts> facts;
    FileWatch watch;
  };
  /// The key is the input as it was named.
  std::map<std::string, Known> known;
};

/// Opens each input once to learn its size, and afterwards keeps one open at a time.
/// To be used from the job's HDF5 thread.
class FrameSet {
 public:
  /// Throws if the shapes of the frames differ, or an input cannot be opened. In a series of
  /// single images, where it is clear what was lost, a damaged file counts as a damaged frame.
  /// With `growing`, the frames end before the first later input that cannot be opened yet.
  FrameSet(std::vector<InputName> names, const FrameSetOptions& options,
           GrowingInputs* growing = nullptr);

  [[nodiscard]] bool growing() const { return growing_ != nullptr; }
  [[nodiscard]] std::size_t size() const { return frames_; }
  [[nodiscard]] Shape shape() const { return shape_; }
  [[nodiscard]] const std::vector<Input>& inputs() const { return inputs_; }
  [[nodiscard]] const Links& links() const { return links_; }
  /// What any of the inputs excludes. Empty if there is nothing.
  [[nodiscard]] const std::vector<std::uint8_t>& mask() const { return mask_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// The input that holds a frame.
  [[nodiscard]] const Input& holder_of(std::size_t index) const;

  /// Returns the sensor that the first readable input describes.
  [[nodiscard]] std::optional<Sensor> sensor() const;

  FrameSurvey survey(std::size_t index);
  Frame frame(std::size_t index);
  /// Frames that were handed out stay readable.
  void close_input() { open_stack_.reset(); }

 private:
  /// Opens packed files and those of fabio side by side, so that opening them again costs nothing.
  void add_catalogues(std::vector<InputName>& names) const;
  void add(const InputName& name);
  std::shared_ptr<const InputFacts> examine(const InputName& name);
  std::shared_ptr<const InputFacts> recall(const InputName& name);
  void number_frames();
  void insert_gaps();
  [[nodiscard]] std::unique_ptr<Stack> open(const InputName& name, bool has_frame_masks) const;
  /// Opens the input that holds a frame, unless it is open or has a fault, and returns it.
  const Input& open_holder(std::size_t index);
  /// For the open input, and a frame's number within it.
  bool was_never_written(std::size_t index);

  FrameSetOptions options_;
  GrowingInputs* growing_;
  std::vector<Input> inputs_;
  Shape shape_;
  std::size_t frames_ = 0;
  Links links_;
  std::vector<std::uint8_t> mask_;
  std::shared_ptr<const std::vector<std::uint8_t>> latest_mask_;
  std::vector<std::string> warnings_;
  /// An input's count is found when a frame is met whose storage cannot tell whether it was
  /// written. The key is the input's number.
  std::map<std::size_t, std::size_t> written_frames_;

  std::size_t open_input_ = 0;
  std::unique_ptr<Stack> open_stack_;
};

}  // namespace ringfold
