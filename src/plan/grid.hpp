// A binning's axes, and the way from a pixel's outline to its entries.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "plan/bin_axis.hpp"
#include "plan/pixel_outlines.hpp"

namespace ringfold {

class Grid {
 public:
  /// `azimuthal` is empty for a curve.
  Grid(const Binning& binning, BinAxis radial, std::optional<BinAxis> azimuthal);

  /// Sets the number of bins and the axes.
  void describe(Plan& plan) const;

  /// At least as many as `share` will append.
  [[nodiscard]] std::size_t most_entries(const PixelOutlines& outlines, std::size_t row,
                                         std::size_t column) const;
  /// Appends a pixel's entries, at most one for each bin. A pixel whose outline is not finite, as
  /// on the beam in a logarithmic unit, has none.
  void share(const PixelOutlines& outlines, std::size_t row, std::size_t column,
             std::vector<PlanEntry>& entries) const;

 private:
  /// Otherwise the pixel is split as a box, or not at all.
  [[nodiscard]] bool splits_outline(const PixelOutlines& outlines, std::size_t row,
                                    std::size_t column) const {
    return split_ == Split::full && !outlines.lies_on_jump(row, column);
  }
  [[nodiscard]] Interval azimuthal_extent(const PixelOutlines& outlines, std::size_t row,
                                          std::size_t column) const;
  [[nodiscard]] bool selects(Interval azimuthal_extent) const;
  void share_between_cells(const BinAxis& azimuthal, const PixelOutlines& outlines, std::size_t row,
                           std::size_t column, std::vector<PlanEntry>& entries) const;

  Split split_;
  Form form_;
  BinAxis radial_;
  std::optional<BinAxis> azimuthal_;
  /// In the base unit. A curve takes the whole of each pixel that touches it, as in pyFAI.
  std::optional<Interval> selection_;
  double selection_period_ = 0;
};

}  // namespace ringfold
