// A regular hyperslab, seen as a series of images, of which each has the same rectangles selected.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "hdf5/reading.hpp"
#include "input/hdf5/pieces.hpp"

namespace ringfold {

/// `count` blocks of `block` elements, `stride` apart. One of the two may be H5S_UNLIMITED.
struct AxisSelection {
  hsize_t start = 0;
  hsize_t stride = 1;
  hsize_t count = 1;
  hsize_t block = 1;

  [[nodiscard]] bool endless() const { return count == H5S_UNLIMITED || block == H5S_UNLIMITED; }
  [[nodiscard]] hsize_t length() const { return endless() ? H5S_UNLIMITED : count * block; }
  [[nodiscard]] hsize_t coordinate_of(hsize_t ordinal) const {
    return start + ordinal / block * stride + ordinal % block;
  }
  /// One past the last selected coordinate.
  [[nodiscard]] hsize_t end() const {
    return endless() ? H5S_UNLIMITED : start + (count - 1) * stride + block;
  }
};

/// A rectangle of a source's image, and where a mapping puts its corner.
struct Placement {
  Rect from;
  Point to;

  [[nodiscard]] Rect target() const { return {to, from.shape}; }
};

class ImageSelection {
 public:
  /// Empty for a selection of any other form. "All" needs the space to have its extent.
  static std::optional<ImageSelection> of_space(hid_t space);
  static std::optional<ImageSelection> of_extent(const hdf5::Extent& extent);

  /// Pairs this selection's pixels with those of `target`. Empty if they differ in shape.
  [[nodiscard]] std::vector<Placement> onto(const ImageSelection& target) const;
  /// The rectangle that holds all the selected pixels of an image.
  [[nodiscard]] Rect bounds() const;
  [[nodiscard]] const std::vector<AxisSelection>& leading_axes() const { return leading_; }
  [[nodiscard]] bool endless() const { return !leading_.empty() && leading_.front().endless(); }
  /// How many images one block of the first axis holds.
  [[nodiscard]] hsize_t images_per_block() const;

  /// Which of the selected images lies at `position`, if any.
  [[nodiscard]] std::optional<hsize_t> ordinal_at(std::span<const hsize_t> position) const;
  /// The reverse. Empty if fewer images are selected.
  [[nodiscard]] std::optional<hdf5::Extent> position_of(hsize_t ordinal) const;

 private:
  static std::optional<ImageSelection> of_axes(std::vector<AxisSelection> axes);

  std::vector<AxisSelection> leading_;
  AxisSelection rows_;
  AxisSelection columns_;
};

}  // namespace ringfold
