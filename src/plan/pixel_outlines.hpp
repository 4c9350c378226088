// The pixels of a detector in the two coordinates of a binning, in their base units.
#pragma once

#include <cstddef>

#include "geometry/pixel_coordinate.hpp"
#include "plan/binning.hpp"
#include "plan/splitting.hpp"

namespace ringfold {

/// Holds only what the binning needs, and the centres too if asked.
class PixelOutlines {
 public:
  PixelOutlines(const DetectorSurface& surface, const Binning& binning, bool with_centres,
                std::size_t threads);

  /// The intervals over which a pixel is spread. With `full` splitting, one on the azimuth's cut
  /// seems to go all the way round.
  [[nodiscard]] Interval radial_extent(std::size_t row, std::size_t column) const {
    return extent(radial_, false, radial_jumps_, row, column);
  }
  [[nodiscard]] Interval azimuthal_extent(std::size_t row, std::size_t column) const {
    return extent(azimuthal_, periodic_, azimuthal_jumps_, row, column);
  }
  /// Whether qip changes its sign within the pixel. It does so with a jump over the missing wedge,
  /// so such a pixel has no outline, and its extents lie on the side of its centre.
  [[nodiscard]] bool lies_on_jump(std::size_t row, std::size_t column) const {
    return (radial_jumps_ && changes_sign(radial_.corners(row, column))) ||
           (azimuthal_jumps_ && changes_sign(azimuthal_.corners(row, column)));
  }

  [[nodiscard]] const PixelCoordinate& radial() const { return radial_; }
  [[nodiscard]] const PixelCoordinate& azimuthal() const { return azimuthal_; }

  /// Whether the radial unit grows with the scattering angle, as pyFAI's splitting assumes.
  [[nodiscard]] bool grows_outwards() const { return grows_outwards_; }

  // For `full` splitting only:

  /// With its azimuths continuous across the cut.
  [[nodiscard]] Quadrilateral quadrilateral(std::size_t row, std::size_t column) const;
  /// As pyFAI unwraps it, which fails where the radial unit does not grow outwards. That only bends
  /// the outline by which a pixel is shared between rings, so those keep pyFAI's numbers.
  [[nodiscard]] Quadrilateral ring_quadrilateral(std::size_t row, std::size_t column) const;

 private:
  static bool changes_sign(const Corners& corners) {
    const Interval extent = extent_of(corners);
    return extent.low < 0 && extent.high > 0;
  }
  [[nodiscard]] Interval extent(const PixelCoordinate& coordinate, bool periodic, bool jumps,
                                std::size_t row, std::size_t column) const;

  Split split_;
  bool mirrored_;
  bool periodic_;
  bool grows_outwards_;
  bool radial_jumps_;
  bool azimuthal_jumps_;
  PixelCoordinate radial_;
  PixelCoordinate azimuthal_;
};

/// Whether the azimuthal coordinate decides which bins a pixel goes to.
inline bool uses_azimuth(const Binning& binning) {
  return binning.form != Form::curve || binning.azimuthal.range;
}

}  // namespace ringfold
