#include "input/hdf5/selection.hpp"

#include <algorithm>
#include <utility>

namespace ringfold {
namespace {

/// This is more than any detector has modules along a side. Finer patterns are left to HDF5.
constexpr hsize_t kMostBlocksASide = 64;

struct AxisRun {
  hsize_t from;
  hsize_t to;
  hsize_t length;
};

/// Cuts two selections of one length wherever either has a gap.
std::vector<AxisRun> pair_runs(const AxisSelection& from, const AxisSelection& to) {
  const auto unbroken = [](const AxisSelection& axis, hsize_t done) {
    return axis.stride == axis.block ? axis.length() - done : axis.block - done % axis.block;
  };
  std::vector<AxisRun> runs;
  for (hsize_t done = 0; done < from.length(); done += runs.back().length)
    runs.push_back({from.coordinate_of(done), to.coordinate_of(done),
                    std::min(unbroken(from, done), unbroken(to, done))});
  return runs;
}

}  // namespace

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
    if (in_image && axis.stride != axis.block && axis.count > kMostBlocksASide) return std::nullopt;
  }
  ImageSelection selection;
  selection.rows_ = axes[axes.size() - 2];
  selection.columns_ = axes.back();
  axes.resize(axes.size() - 2);
  selection.leading_ = std::move(axes);
  return selection;
}

std::vector<Placement> ImageSelection::onto(const ImageSelection& target) const {
  if (rows_.length() != target.rows_.length() || columns_.length() != target.columns_.length())
    return {};
  const std::vector<AxisRun> column_runs = pair_runs(columns_, target.columns_);
  std::vector<Placement> placements;
  for (const AxisRun& rows : pair_runs(rows_, target.rows_)) {
    for (const AxisRun& columns : column_runs)
      placements.push_back(
          {{{rows.from, columns.from}, {rows.length, columns.length}}, {rows.to, columns.to}});
  }
  return placements;
}

Rect ImageSelection::bounds() const {
  return {{rows_.start, columns_.start},
          {rows_.end() - rows_.start, columns_.end() - columns_.start}};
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
    position[i] = axis.coordinate_of(ordinal % axis.length());
    ordinal /= axis.length();
  }
  if (ordinal != 0) return std::nullopt;
  return position;
}

}  // namespace ringfold
