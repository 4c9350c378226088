#include "screening/negatives.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <vector>

namespace ringfold {
namespace {

/// Noise does not give one value to a line of so many pixels.
constexpr std::size_t kShortestLine = 16;
/// Detectors have two or three markers, and sums of their frames a few more.
constexpr std::size_t kMostMarkerValues = 6;

/// What the negative values of some frames look like. Those in lines are gaps, and the others
/// loose.
struct Evidence {
  std::size_t pixels = 0;
  std::size_t zeros = 0;
  std::size_t ones = 0;
  std::size_t positives = 0;
  std::size_t in_lines = 0;
  /// Whether gaps that the mask hides hold markers, as only those of a raw frame do.
  bool has_masked_markers = false;
  std::size_t loose = 0;
  /// How often each loose whole number occurs, and how often beside its like.
  struct Occurrences {
    std::size_t all = 0;
    std::size_t paired = 0;
  };
  std::map<double, Occurrences> by_value;
  bool has_many_values = false;
  bool has_fractions = false;
  /// Halves, thirds and the like, as a mean of a few whole numbers has.
  std::size_t simple_fractions = 0;
  /// The loose pixels of the frames that differ from the one before, and those that were the same.
  std::size_t compared = 0;
  std::size_t unmoved = 0;

  [[nodiscard]] std::size_t count_of(double value) const {
    return by_value.contains(value) ? by_value.at(value).all : 0;
  }
};

template <class T>
bool is_whole(T value) {
  if constexpr (std::is_floating_point_v<T>) return std::floor(value) == value;
  return true;
}

/// Gaps cross every row, so rows are passed over a block at a time, with vectors.
constexpr std::size_t kBlockPixels = 32;

/// `masked` is null, or else the pixels that it excludes are ignored.
template <class T>
bool block_has_negative(const T* values, const std::uint8_t* masked) {
  unsigned any = 0;
  if (masked == nullptr) {
    for (std::size_t i = 0; i < kBlockPixels; ++i) any |= unsigned{values[i] < 0};
  } else {
    for (std::size_t i = 0; i < kBlockPixels; ++i)
      any |= unsigned{values[i] < 0} & unsigned{masked[i] == 0};
  }
  return any != 0;
}

template <class T>
bool has_negative(std::span<const T> values) {
  for (; values.size() >= kBlockPixels; values = values.subspan(kBlockPixels)) {
    if (block_has_negative(values.data(), nullptr)) return true;
  }
  return std::ranges::any_of(values, [](T value) { return value < 0; });
}

template <class T>
class FrameReader {
 public:
  FrameReader(Shape shape, const T* values, const CountedPixels& counted)
      : shape_(shape),
        values_(values),
        masked_(counted.masked),
        rule_(rule_of(counted.invalid)),
        marked_rows_(shape.rows, false),
        marked_columns_(shape.columns, false) {
    for (std::size_t row = 0; row < shape.rows; ++row) {
      if (has_negative<T>({values + row * shape.columns, shape.columns}))
        negative_rows_.push_back(row);
    }
    if (!negative_rows_.empty()) find_lines();
  }

  [[nodiscard]] bool is_in_line(std::size_t row, std::size_t column) const {
    return marked_rows_[row] || marked_columns_[column];
  }

  /// Calls `visit` with the row, the column and the value of each valid negative pixel. After the
  /// first that is masked, it leaves out most others that are, unless `wants_all_masked`.
  template <class Visit>
  void for_each_negative(bool wants_all_masked, Visit visit) const {
    bool skips_masked = false;
    for (const std::size_t row : negative_rows_) {
      const T* line = values_ + row * shape_.columns;
      const std::uint8_t* masked = masked_.data() + row * shape_.columns;
      for (std::size_t first = 0; first < shape_.columns; first += kBlockPixels) {
        const std::size_t end = std::min(first + kBlockPixels, shape_.columns);
        if (end == first + kBlockPixels &&
            !block_has_negative(line + first, skips_masked ? masked + first : nullptr))
          continue;
        for (std::size_t column = first; column < end; ++column) {
          if (!(line[column] < 0) || !rule_.valid(line[column])) continue;
          skips_masked |= !wants_all_masked && masked[column] != 0;
          visit(row, column, line[column]);
        }
      }
    }
  }

  /// `earlier` is null, or another frame of this type. Returns whether this one has negatives.
  bool add_to(Evidence& evidence, const T* earlier) const {
    const std::size_t loose_before = evidence.loose;
    const std::size_t in_lines_before = evidence.in_lines;
    std::size_t unmoved = 0;
    for_each_negative(false, [&](std::size_t row, std::size_t column, T value) {
      const std::size_t pixel = row * shape_.columns + column;
      if (masked_[pixel] != 0) {
        evidence.has_masked_markers = true;
      } else if (is_in_line(row, column)) {
        ++evidence.in_lines;
      } else {
        unmoved += earlier != nullptr && earlier[pixel] == value ? 1 : 0;
        add_loose(pixel, evidence);
      }
    });
    const std::size_t loose = evidence.loose - loose_before;
    if (loose > 0 && earlier != nullptr &&
        std::memcmp(values_, earlier, shape_.pixels() * sizeof(T)) != 0) {
      evidence.compared += loose;
      evidence.unmoved += unmoved;
    }
    if (loose > 0 && !evidence.has_many_values && !evidence.has_fractions) count_others(evidence);
    return loose > 0 || evidence.in_lines > in_lines_before;
  }

 private:
  static PixelRule<T> rule_of(InvalidPixels invalid) {
    invalid.negatives = Negatives::signal;
    return make_pixel_rule<T>(invalid);
  }

  /// Whether the unmasked pixels of a line all hold one negative whole number.
  [[nodiscard]] bool is_marked(std::size_t first, std::size_t step, std::size_t count) const {
    std::size_t alike = 0;
    T marker = 0;
    for (std::size_t pixel = first; pixel < first + step * count; pixel += step) {
      if (!(values_[pixel] < 0) && masked_[pixel] != 0) continue;
      if (alike++ == 0) marker = values_[pixel];
      if (!(marker < 0) || values_[pixel] != marker) return false;
    }
    return alike >= kShortestLine && is_whole(marker);
  }

  void find_lines() {
    for (const std::size_t row : negative_rows_)
      marked_rows_[row] = is_marked(row * shape_.columns, 1, shape_.columns);
    for (std::size_t column = 0; column < shape_.columns; ++column)
      marked_columns_[column] = is_marked(column, shape_.columns, shape_.rows);
    // Gaps are the smaller part of a detector. Anything else is a level.
    for (std::vector<bool>* lines : {&marked_rows_, &marked_columns_}) {
      if (2 * static_cast<std::size_t>(std::count(lines->begin(), lines->end(), true)) >
          lines->size())
        lines->assign(lines->size(), false);
    }
  }

  void add_loose(std::size_t pixel, Evidence& evidence) const {
    ++evidence.loose;
    const T value = values_[pixel];
    if (!is_whole(value)) {
      evidence.has_fractions = true;
      const double sixtieths = 60.0 * static_cast<double>(value);
      evidence.simple_fractions += std::abs(sixtieths - std::rint(sixtieths)) < 1e-4 ? 1 : 0;
      return;
    }
    if (evidence.has_many_values && value < -2) return;
    Evidence::Occurrences& own = evidence.by_value[static_cast<double>(value)];
    ++own.all;
    own.paired += (pixel > 0 && values_[pixel - 1] == value) ||
                          (pixel + 1 < shape_.pixels() && values_[pixel + 1] == value)
                      ? 1
                      : 0;
    evidence.has_many_values = evidence.by_value.size() > kMostMarkerValues;
  }

  void count_others(Evidence& evidence) const {
    std::uint32_t pixels = 0;
    std::uint32_t zeros = 0;
    std::uint32_t ones = 0;
    std::uint32_t positives = 0;
    for (std::size_t pixel = 0; pixel < shape_.pixels(); ++pixel) {
      const std::uint32_t counts = masked_[pixel] == 0 ? 1 : 0;
      pixels += counts;
      zeros += counts & std::uint32_t{values_[pixel] == 0};
      ones += counts & std::uint32_t{values_[pixel] == 1};
      positives += counts & std::uint32_t{values_[pixel] > 0};
    }
    evidence.pixels += pixels;
    evidence.zeros += zeros;
    evidence.ones += ones;
    evidence.positives += positives;
  }

  Shape shape_;
  const T* values_;
  std::span<const std::uint8_t> masked_;
  PixelRule<T> rule_;
  std::vector<std::size_t> negative_rows_;
  std::vector<bool> marked_rows_;
  std::vector<bool> marked_columns_;
};

/// For a few whole numbers that lie in no lines.
NegativeVerdict judge_few_values(const Evidence& evidence, Markers detector) {
  using enum NegativeVerdict;
  const auto& [step, nearest] = *evidence.by_value.rbegin();
  const bool only_usual_markers = evidence.by_value.begin()->first >= -2;
  if (2 * evidence.loose > evidence.pixels) {
    // A photon counter that is mostly switched off has one marker, and counts in the rest.
    const bool is_mostly_off =
        detector == Markers::dectris && evidence.by_value.size() == 1 && evidence.positives > 0;
    if (!only_usual_markers) return is_mostly_off ? markers : signal;
    return evidence.zeros == 0 && evidence.by_value.size() == 1 ? markers : open;
  }

  // Signal would have to pass through zero, and through -1 if it comes in steps of one.
  if (20 * evidence.zeros < nearest.all || (step != -1 && evidence.ones > 0)) return markers;
  const bool stays_put = evidence.compared > 0 && 100 * evidence.unmoved >= 99 * evidence.compared;
  const bool fills_areas = nearest.all >= 4 && 50 * nearest.paired >= 49 * nearest.all;
  if (stays_put || fills_areas) return markers;
  const std::size_t second = evidence.count_of(2 * step);
  const std::size_t third = evidence.count_of(3 * step);
  if (third > 0 && third <= second && second < nearest.all) return signal;

  // So few that dropping them changes next to nothing, while they may well be flags of an overflow.
  const bool is_raw = evidence.in_lines > 0 || evidence.has_masked_markers;
  if (200 * evidence.loose < evidence.positives ||
      (is_raw && 100 * evidence.loose < evidence.pixels))
    return markers;
  return evidence.compared > 0 || detector == Markers::window ? signal : open;
}

/// Among fractions, -1 and -2 come up exactly only as markers.
bool has_exact_markers(const Evidence& evidence) {
  const std::size_t exact = evidence.count_of(-1) + evidence.count_of(-2);
  const auto is_other = [](const auto& entry) { return entry.first < -2; };
  // A mean of a few frames has such values as signal too, but then also their neighbours.
  return evidence.has_fractions && exact >= 4 && exact > 2 * evidence.simple_fractions &&
         std::ranges::none_of(evidence.by_value, is_other);
}

NegativeVerdict judge(const Evidence& evidence, Markers detector) {
  using enum NegativeVerdict;
  if (evidence.loose == 0) return evidence.in_lines > 0 ? markers : none;
  const NegativeVerdict verdict = evidence.has_fractions || evidence.has_many_values
                                      ? signal
                                      : judge_few_values(evidence, detector);
  return verdict == signal && (evidence.in_lines > 0 || has_exact_markers(evidence)) ? both
                                                                                     : verdict;
}

}  // namespace

NegativeFindings examine_negatives(std::span<const ImageView> frames,
                                   const CountedPixels& counted) {
  Evidence evidence;
  bool in_every_frame = true;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const bool is_comparable = i > 0 && frames[i - 1].type == frames[i].type;
    in_every_frame &= frames[i].visit([&]<class T>(std::span<const T> values) {
      if constexpr (std::is_signed_v<T>) {
        return FrameReader(frames[i].shape, values.data(), counted)
            .add_to(evidence,
                    is_comparable ? reinterpret_cast<const T*>(frames[i - 1].pixels) : nullptr);
      }
      return false;
    });
  }
  return {judge(evidence, counted.invalid.markers), in_every_frame};
}

Negatives negatives_of_scan(const NegativeFindings& findings, bool sample_is_whole) {
  if (findings.verdict == NegativeVerdict::signal) return Negatives::signal;
  const bool is_sure =
      findings.verdict == NegativeVerdict::markers && (findings.in_every_frame || sample_is_whole);
  return is_sure ? Negatives::markers : Negatives::watched;
}

NegativeVerdict mark_negative_markers(Shape shape, PixelType type, ByteSpan pixels,
                                      const CountedPixels& counted) {
  NegativeVerdict verdict = NegativeVerdict::none;
  visit_pixel_type(type, [&]<class T>(T) {
    if constexpr (std::is_signed_v<T>) {
      auto* values = reinterpret_cast<T*>(pixels.data());
      const FrameReader<T> reader(shape, values, counted);
      Evidence evidence;
      reader.add_to(evidence, nullptr);
      verdict = judge(evidence, counted.invalid.markers);
      if (verdict == NegativeVerdict::signal) return;
      const bool has_exact = has_exact_markers(evidence);
      reader.for_each_negative(true, [&](std::size_t row, std::size_t column, T value) {
        if (verdict != NegativeVerdict::both || reader.is_in_line(row, column) ||
            (has_exact && (value == -1 || value == -2)))
          values[row * shape.columns + column] = unmeasured<T>();
      });
    }
  });
  return verdict;
}

}  // namespace ringfold
