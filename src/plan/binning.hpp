// The bins that a job asks for.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "geometry/unit.hpp"
#include "platform/choice.hpp"

namespace ringfold {

enum class Split : std::uint8_t { no, bbox, full };

inline constexpr auto kSplits = std::to_array<Choice<Split>>({
    {"no", Split::no},
    {"bbox", Split::bbox},
    {"full", Split::full},
});

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Interval {
  double low;
  double high;
};

struct AxisRequest {
  Unit unit = kChiRad;
  std::size_t bins = 1;
  /// In `unit`, except that an azimuth's is in degrees, and may cross the cut. Without it, the bins
  /// span the pixels.
  std::optional<Interval> range{};
  bool logarithmic = false;
  /// In `unit`, ascending. They take the place of all the above.
  std::vector<double> edges{};
};

enum class Form : std::uint8_t {
  /// Over the radial axis. The azimuthal one only selects pixels, if it has a range.
  curve,
  /// Over the azimuthal axis. The radial one has a single bin.
  profile,
  /// [azimuthal][radial]
  cake,
};

struct Binning {
  AxisRequest radial;
  Split split = Split::full;
  Form form = Form::curve;
  /// Usually χ, but any unit serves: qoop, say, beside qip.
  AxisRequest azimuthal{};
  Incidence incidence{};
  /// These keep what pyFAI's calls do: pixels are spread over the missing wedge of grazing
  /// incidence, and the default ranges of its histograms span the masked pixels too.
  bool fills_missing_wedge = false;
  bool spans_masked_pixels = false;
};

}  // namespace ringfold
