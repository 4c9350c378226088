// One of a job's inputs. A series may have a million, so each holds little more than its path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "input/stack.hpp"

namespace ringfold {

/// What opening an input tells, apart from its path. Neighbours that are alike share one.
struct InputFacts {
  /// Its path is empty.
  InputName name;
  /// Its name is only what follows the path: "::/dataset", or nothing.
  StackInfo info;
  /// These leave out the input's own file.
  Links links{};
  bool holds_pixels = false;
  /// Null if it excludes nothing. Inputs in a row that have the same mask share it.
  std::shared_ptr<const std::vector<std::uint8_t>> mask{};
  ValueLimits limits{};
  bool has_frame_masks = false;
  /// Set if none of its frames can be had.
  std::optional<Fault> fault{};
  /// Set if it stands for a gap in a series: the number that its first frame would have in its
  /// file.
  std::optional<std::size_t> gap_start{};

  /// Takes the path out of `name` and `info`.
  static InputFacts without_path(InputName name, StackInfo info);

  [[nodiscard]] bool can_stand_for(const InputFacts& other) const;
};

struct Input {
  std::string path;
  std::shared_ptr<const InputFacts> facts;
  std::size_t first_frame = 0;

  [[nodiscard]] InputName name() const;
  /// Returns "file", or "file::/dataset".
  [[nodiscard]] std::string title() const { return path + facts->info.name; }
  [[nodiscard]] std::size_t frames() const { return facts->info.frames; }
  /// The path of an HDF5 stack, also if it was not named. Empty for an image file.
  [[nodiscard]] std::string dataset() const {
    return facts->info.name.empty() ? "" : facts->info.name.substr(2);
  }
};

}  // namespace ringfold
