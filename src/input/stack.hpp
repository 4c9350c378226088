// The frames of one input, whatever its format. Stacks are used from one thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "geometry/sensor.hpp"
#include "input/frame.hpp"
#include "input/header_items.hpp"
#include "platform/shape.hpp"

namespace ringfold {

/// Who decodes a frame, from the fastest to the slowest.
enum class Route : std::uint8_t {
  /// The engine, from the stored bytes.
  direct,
  /// The workers, in parallel, into plain pixels.
  workers,
  /// H5Dread, on one thread.
  library,
};

/// What is known of a frame without reading its pixels.
struct FrameSurvey {
  std::optional<Fault> fault;
  PixelType type = PixelType::uint8;
  Route route = Route::workers;
  std::string codec;
  std::optional<Filling> filling{};
};

class Stack;
struct StackOptions;

struct StackInfo {
  using Reopen = std::function<std::unique_ptr<Stack>(const StackOptions&)>;

  /// "file", or "file::/dataset".
  std::string name;
  Shape shape;
  std::size_t frames = 0;
  /// The axes over which the frames run, the slowest first.
  std::vector<std::size_t> scan_shape;
  std::vector<std::string> warnings;
  /// Whether the file says that it will never hold more frames.
  bool fixed_length = false;
  /// A Dectris data file numbers its images within their series, from the first to the last.
  std::optional<std::pair<std::size_t, std::size_t>> image_numbers{};
  /// If opening the stack took long, this opens it again at no cost.
  Reopen reopen{};
};

/// The files behind a stack.
struct Links {
  /// Each path, and whether it holds pixels or only leads to them.
  std::map<std::string, bool> files;
  /// What is wrong with each source that cannot be opened.
  std::set<std::string> missing;
  /// The files to which a SWMR writer was still adding.
  std::set<std::string> growing;
  /// The files that another kind of writer has not closed.
  std::set<std::string> left_open;

  void add(const std::string& path, bool holds_pixels) { files[path] |= holds_pixels; }
  void add(const Links& more) {
    for (const auto& [path, holds_pixels] : more.files) add(path, holds_pixels);
    missing.insert(more.missing.begin(), more.missing.end());
    growing.insert(more.growing.begin(), more.growing.end());
    left_open.insert(more.left_open.begin(), more.left_open.end());
  }
  bool operator==(const Links&) const = default;
};

/// What a file says about its detector's pixels.
struct PixelFacts {
  /// Non-zero for the pixels that are excluded from all frames. Empty if there are none.
  std::vector<std::uint8_t> mask;
  ValueLimits limits;
  /// Whether frames also have masks of their own, which StackOptions can ask to have applied.
  bool has_frame_masks = false;
};

class Stack {
 public:
  virtual ~Stack() = default;

  [[nodiscard]] virtual const StackInfo& info() const = 0;
  virtual FrameSurvey survey(std::size_t index) = 0;
  /// Sets everything but the row. A frame that cannot be had gets a fault.
  virtual Frame frame(std::size_t index) = 0;
  virtual void list_links(Links& links) = 0;
  /// Refuses a mask that cannot be read, or does not fit the frames.
  virtual PixelFacts pixel_facts() { return {}; }
  /// Non-zero for the pixels that no source supplies, such as gaps between tiled modules.
  virtual std::vector<std::uint8_t> unmapped_pixels() { return {}; }
  virtual HeaderItems header(std::size_t /*index*/) { return {}; }
  /// Returns the sensor as the file gives it, unchecked.
  virtual std::optional<Sensor> sensor() { return std::nullopt; }
};

struct Image;

/// A file, and perhaps a dataset in it.
struct InputName {
  std::string path;
  std::optional<std::string> dataset;
  /// If this is set, it is opened in the file's place.
  StackInfo::Reopen open{};
  /// There is no such file, and `path` is only a name.
  bool is_in_memory = false;
  /// This is set if the stack is one image in memory.
  std::shared_ptr<const Image> image{};
};

struct StackOptions {
  std::optional<std::size_t> channel;
  /// Whether parts that were never written read as the fill value, as befits a mask.
  bool fill_is_data = false;
  /// With these, a pixel becomes `unmeasured` if it has the dummy value of its image's header, or
  /// if its frame's own mask excludes it.
  bool marks_dummies = false;
  bool applies_frame_masks = false;
};

bool is_hdf5(const File& file);

/// Recognises the format by the file's content. Throws DamagedData, which does not name the file,
/// if that is no format at all, or an image file's header is beyond use.
std::unique_ptr<Stack> open_stack(const InputName& name, const StackOptions& options);

/// Refuses an empty or absurdly large frame. `place` begins the message.
void check_frame_shape(Shape shape, const std::string& place);

/// The product of the lengths. Refuses one beyond the limit.
std::size_t count_frames(const std::vector<std::size_t>& scan_shape, const std::string& place);

/// Excludes in `mask` what `more` excludes. Either may be empty.
void merge_masks(std::vector<std::uint8_t>& mask, const std::vector<std::uint8_t>& more);

}  // namespace ringfold
