#include "screening/blank_gaps.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/pixel_rule.hpp"

namespace ringfold {
namespace {

/// A band that would have had so many counts stays empty by chance once in 10^17 times.
constexpr double kLeastExpectedCounts = 40;
/// The lines on either side of a band that show what it would have had.
constexpr std::size_t kSideLines = 8;
/// Shorter stretches, or those beside fewer counts, may be the dark between sharp rings.
constexpr std::size_t kShortestPartialLine = 128;
constexpr double kLeastLitShare = 0.6;

/// Where frames disagree, the higher one holds.
enum class Look : std::uint8_t { unknown, blank, lit };

/// A stretch that earlier frames have lit all along needs no further look.
constexpr auto kAllLit = [] {
  std::array<Look, 64> stretch{};
  stretch.fill(Look::lit);
  return stretch;
}();

struct Looks {
  Shape shape;
  std::vector<Look> pixels;

  [[nodiscard]] std::span<const Look> line(std::size_t row) const {
    return std::span(pixels).subspan(row * shape.columns, shape.columns);
  }
};

template <class T>
std::vector<T> transposed(const std::vector<T>& pixels, Shape shape) {
  constexpr std::size_t kBlockRows = 64;
  std::vector<T> result(pixels.size());
  for (std::size_t top = 0; top < shape.rows; top += kBlockRows) {
    const std::size_t bottom = std::min(top + kBlockRows, shape.rows);
    for (std::size_t column = 0; column < shape.columns; ++column) {
      for (std::size_t row = top; row < bottom; ++row)
        result[column * shape.rows + row] = pixels[row * shape.columns + column];
    }
  }
  return result;
}

/// Rows from `top` up to `bottom`, and columns from `left` up to `right`.
struct Band {
  std::size_t top;
  std::size_t bottom;
  std::size_t left;
  std::size_t right;

  [[nodiscard]] std::size_t length() const { return right - left; }
};

double count_looks(const Looks& looks, const Band& band, Look look) {
  std::ptrdiff_t count = 0;
  for (std::size_t row = band.top; row < band.bottom; ++row)
    count += std::ranges::count(looks.line(row).subspan(band.left, band.length()), look);
  return static_cast<double>(count);
}

double lit_share(const Looks& looks, const Band& band) {
  const double lit = count_looks(looks, band, Look::lit);
  return lit / std::max(lit + count_looks(looks, band, Look::blank), 1.0);
}

/// A detector's modules are lit all along a gap. A lone feature beside a dark band is not.
bool is_lit_all_along(const Looks& looks, const Band& side) {
  constexpr std::size_t kParts = 8;
  std::size_t lit_parts = 0;
  for (std::size_t part = 0; part < kParts; ++part) {
    const Band own{side.top, side.bottom, side.left + side.length() * part / kParts,
                   side.left + side.length() * (part + 1) / kParts};
    lit_parts += count_looks(looks, own, Look::lit) > 0 ? 1 : 0;
  }
  return 2 * lit_parts > kParts;
}

/// Extends a blank stretch of one row downwards. Its ends may give way to stray zeros beside it.
Band grow(const Looks& looks, Band band) {
  const std::size_t slack = band.length() == looks.shape.columns ? 0 : band.length() / 20;
  const std::size_t least_length = band.length() - slack;
  for (; band.bottom < looks.shape.rows && 2 * (band.bottom - band.top) <= least_length;
       ++band.bottom) {
    const std::span line = looks.line(band.bottom);
    std::size_t left = (band.left + band.right) / 2;
    std::size_t right = left;
    while (right < band.right && line[right] != Look::lit) ++right;
    while (left > band.left && line[left - 1] != Look::lit) --left;
    if (right - left < least_length || line[(band.left + band.right) / 2] == Look::lit) break;
    band.left = left;
    band.right = right;
  }
  return band;
}

bool is_gap(const Looks& looks, const Band& band) {
  const std::size_t width = band.bottom - band.top;
  if (band.bottom == looks.shape.rows || 2 * width > band.length()) return false;
  const std::size_t lines = band.length() == looks.shape.columns ? kSideLines : 1;
  const Band above{band.top - std::min(band.top, lines), band.top, band.left, band.right};
  const Band below{band.bottom, std::min(band.bottom + lines, looks.shape.rows), band.left,
                   band.right};
  const double share = std::min(lit_share(looks, above), lit_share(looks, below));
  return (lines > 1 || share >= kLeastLitShare) &&
         share * count_looks(looks, band, Look::blank) >= kLeastExpectedCounts &&
         is_lit_all_along(looks, above) && is_lit_all_along(looks, below);
}

/// The gaps that run along the rows.
std::vector<Band> find_bands(const Looks& looks) {
  std::vector<Band> gaps;
  const std::size_t columns = looks.shape.columns;
  for (std::size_t row = 1; row < looks.shape.rows; ++row) {
    const std::span line = looks.line(row);
    // Every stretch that is long enough holds one of these columns.
    const std::size_t shortest = std::min(kShortestPartialLine, columns);
    for (std::size_t right = 0, probe = 0; probe < columns; probe += shortest) {
      if (probe < right || line[probe] == Look::lit) continue;
      std::size_t left = probe;
      for (right = probe; right < columns && line[right] != Look::lit;) ++right;
      while (left > 0 && line[left - 1] != Look::lit) --left;
      const double lit_above =
          right - left < shortest ? 0 : lit_share(looks, {row - 1, row, left, right});
      if (lit_above == 0 || (right - left < columns && lit_above < kLeastLitShare)) continue;
      if (const Band band = grow(looks, {row, row + 1, left, right}); is_gap(looks, band))
        gaps.push_back(band);
    }
  }
  return gaps;
}

Looks look_at(std::span<const ImageView> frames, std::span<const std::uint8_t> masked) {
  Looks looks{frames.front().shape,
              std::vector<Look>(frames.front().shape.pixels(), Look::unknown)};
  for (const ImageView& frame : frames) {
    frame.visit([&]<class T>(std::span<const T> values) {
      const PixelRule<T> rule = make_pixel_rule<T>({});
      const T highest = rule.short_of_markers(rule.allowed).high;
      // Frames that were widened from 16 bits keep that type's marker in their gaps.
      const T widened_marker = sizeof(T) > 2 ? static_cast<T>(std::uint16_t{0xFFFF}) : T{0};
      for (std::size_t first = 0; first < values.size(); first += kAllLit.size()) {
        const std::size_t count = std::min(kAllLit.size(), values.size() - first);
        Look* own = &looks.pixels[first];
        if (count == kAllLit.size() && std::memcmp(own, kAllLit.data(), kAllLit.size()) == 0)
          continue;
        for (std::size_t i = 0; i < count; ++i) {
          const T value = values[first + i];
          const bool is_blank = (value == 0) | (value == widened_marker);
          const bool is_lit = (value > 0) & (value <= highest);
          const Look counted = is_lit ? Look::lit : Look::unknown;
          own[i] = std::max(own[i], is_blank ? Look::blank : counted);
        }
      }
    });
  }
  for (std::size_t i = 0; i < masked.size(); ++i)
    looks.pixels[i] = masked[i] != 0 ? Look::unknown : looks.pixels[i];
  return looks;
}

}  // namespace

std::vector<std::uint8_t> find_blank_gaps(std::span<const ImageView> frames,
                                          std::span<const std::uint8_t> masked) {
  if (frames.empty()) return {};
  const Looks looks = look_at(frames, masked);
  const Shape shape = looks.shape;
  std::vector<Band> bands = find_bands(looks);
  for (const Band& band :
       find_bands({{shape.columns, shape.rows}, transposed(looks.pixels, shape)}))
    bands.push_back({band.left, band.right, band.top, band.bottom});
  if (bands.empty()) return {};

  std::vector<std::uint8_t> gaps(shape.pixels(), 0);
  for (const Band& band : bands) {
    for (std::size_t row = band.top; row < band.bottom; ++row)
      std::fill_n(&gaps[row * shape.columns + band.left], band.length(), 1);
  }
  // Gaps are the smaller part of a detector. Anything else is a pattern in the data.
  if (5 * static_cast<std::size_t>(std::ranges::count(gaps, 1)) > 2 * gaps.size()) return {};
  return gaps;
}

}  // namespace ringfold
