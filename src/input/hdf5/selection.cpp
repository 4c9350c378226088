#include "input/hdf5/selection.hpp"

#include <utility>

namespace ringfold {

std::optional<ImageSelection> ImageSelection::of_space(hid_t space) {
  const H5S_sel_type kind = H5Sget_select_type(space);
  const hdf5::Extent extent = hdf5::extent_of_space(space);
  if (kind == H5S_SEL_ALL) return of_extent(extent);
  if (kind != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) return std::nullopt;
  hdf5::Extent start(extent.size());
  hdf5::Extent stride(extent.size());
  hdf5::Extent count(extent.size());
  hdf5::Extent block(extent.size());
  if (H5Sget_regular_hyperslab(space, start.data(), stride.data(), count.data(), block.data()) < 0)
    return std::nullopt;
  std::vector<AxisSelection> axes;
  axes.reserve(extent.size());
  for (std::size_t i = 0; i < extent.size(); ++i)
    axes.push_back({start[i], stride[i], count[i], block[i]});
  return of_axes(std::move(axes));
}

std::optional<ImageSelection> ImageSelection::of_extent(const hdf5::Extent& extent) {
  std::vector<AxisSelection> axes;
  axes.reserve(extent.size());
  for (const hsize_t length : extent) axes.push_back({0, 1, length, 1});
  return of_axes(std::move(axes));
}

std::optional<ImageSelection> ImageSelection::of_axes(std::vector<AxisSelection> axes) {
  if (axes.size() < 2) return std::nullopt;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    AxisSelection& axis = axes[i];
    if (axis.count == 1) axis.stride = axis.block;
    const bool in_image = i + 2 >= axes.size();
    if (axis.block == 0 || axis.stride < axis.block) return std::nullopt;
    if (axis.endless() && (in_image || i > 0)) return std::nullopt;
    if (in_image && axis.stride != axis.block) return std::nullopt;
  }
  const AxisSelection rows = axes[axes.size() - 2];
  const AxisSelection columns = axes.back();
  axes.resize(axes.size() - 2);
  ImageSelection selection;
  selection.leading_ = std::move(axes);
  selection.rect_ = {{rows.start, columns.start}, {rows.length(), columns.length()}};
  return selection;
}

hsize_t ImageSelection::images_per_block() const {
  hsize_t images = leading_.front().block;
  for (std::size_t i = 1; i < leading_.size(); ++i) images *= leading_[i].length();
  return images;
}

std::optional<hsize_t> ImageSelection::ordinal_at(std::span<const hsize_t> position) const {
  hsize_t ordinal = 0;
  for (std::size_t i = 0; i < leading_.size(); ++i) {
    const AxisSelection& axis = leading_[i];
    if (position[i] < axis.start) return std::nullopt;
    const hsize_t block = (position[i] - axis.start) / axis.stride;
    const hsize_t within = (position[i] - axis.start) % axis.stride;
    if (block >= axis.count || within >= axis.block) return std::nullopt;
    ordinal = ordinal * axis.length() + block * axis.block + within;
  }
  return ordinal;
}

std::optional<hdf5::Extent> ImageSelection::position_of(hsize_t ordinal) const {
  hdf5::Extent position(leading_.size());
  for (std::size_t i = leading_.size(); i-- > 0;) {
    const AxisSelection& axis = leading_[i];
    if (axis.length() == 0) return std::nullopt;
    const hsize_t along = ordinal % axis.length();
    position[i] = axis.start + along / axis.block * axis.stride + along % axis.block;
    ordinal /= axis.length();
  }
  if (ordinal != 0) return std::nullopt;
  return position;
}

}  // namespace ringfold
