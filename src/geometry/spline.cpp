#include "geometry/spline.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

constexpr std::string_view kTitle = "SPATIAL DISTORTION SPLINE INTERPOLATION COEFFICIENTS";
constexpr std::string_view kRegion = "VALID REGION";
constexpr std::string_view kSizes = "GRID SPACING, X-PIXEL SIZE, Y-PIXEL SIZE";
constexpr std::string_view kColumnShift = "X-DISTORTION";
constexpr std::string_view kRowShift = "Y-DISTORTION";

/// Of a cubic: it has this many more knots than coefficients.
constexpr std::size_t kOrder = 4;

/// A heading and the numbers under it.
struct Section {
  std::string_view heading;
  /// The file and the line of the heading, for messages.
  std::string place;
  std::vector<double> numbers;

  void expect_count(std::size_t count) const {
    if (numbers.size() == count) return;
    fail("{}: {} has {}, but needs {}{}", place, heading, count_of(numbers.size(), "number"), count,
         numbers.size() < count ? " (is the file complete?)" : "");
  }
};

/// Fortran's columns leave no space before a minus sign.
std::size_t length_of_number(std::string_view text) {
  for (std::size_t end = 1; end < text.size(); ++end) {
    const bool in_exponent = text[end - 1] == 'E' || text[end - 1] == 'e';
    if (text[end] == ' ' || text[end] == '\t' || (text[end] == '-' && !in_exponent)) return end;
  }
  return text.size();
}

void read_numbers(std::string_view line, const std::string& place, std::vector<double>& numbers) {
  while (!line.empty()) {
    const std::string_view word = line.substr(0, length_of_number(line));
    const std::optional<double> number = parse_number<double>(word);
    if (!number || std::isnan(*number) || std::abs(*number) > std::numeric_limits<float>::max()) {
      fail("{}: '{}' is not a number{}", place, excerpt(word),
           word.find(',') == std::string_view::npos ? "" : " (write a decimal point, not a comma)");
    }
    numbers.push_back(*number);
    line = trim(line.substr(word.size()));
  }
}

/// A number that was cut short is still a number, but has lost its exponent, as in "E+02".
bool ends_within_number(std::string_view text) {
  if (text.size() < 4 || trim(text.substr(text.size() - 1)).empty()) return false;
  return to_lower(text.substr(text.size() - 4, 1)) != "e";
}

class Sections {
 public:
  Sections(std::string_view text, const std::string& path) : path_(path) {
    Section* current = nullptr;
    std::size_t line_number = 0;
    for (std::string_view line : split_lines(text)) {
      ++line_number;
      line = trim(line);
      if (line.empty() || to_lower(line) == to_lower(kTitle)) continue;
      const std::string place = fmt::format("{}, line {}", path, line_number);
      if (const std::string_view heading = heading_in(line); !heading.empty()) {
        if (sections_.contains(heading)) fail("{}: {} comes a second time", place, heading);
        current = &(sections_[heading] = {heading, place, {}});
      } else if (current != nullptr) {
        read_numbers(line, place, current->numbers);
      }
    }
    if (current != nullptr && ends_within_number(text))
      fail("{}, line {}: ends in the middle of a line (is the file complete?)", path, line_number);
  }

  [[nodiscard]] const Section& operator[](std::string_view heading) const {
    if (!sections_.contains(heading))
      fail("{}: has no {} (is this a complete Fit2D spline file?)", path_, heading);
    return sections_.at(heading);
  }

 private:
  static std::string_view heading_in(std::string_view line) {
    for (const std::string_view heading : {kRegion, kSizes, kColumnShift, kRowShift}) {
      if (to_lower(line) == to_lower(heading)) return heading;
    }
    return {};
  }

  std::string path_;
  std::map<std::string_view, Section> sections_;
};

/// Two counts of knots, the knots along x and along y, and the coefficients.
SplineSurface read_surface(const Section& section) {
  const std::vector<double>& numbers = section.numbers;
  const auto knot_count = [&](std::size_t index) {
    const double count = index < numbers.size() ? numbers[index] : 0;
    if (count < 2 * kOrder || count > limits::kTextFileBytes || count != std::floor(count)) {
      fail("{}: {} must start with two counts of knots, each at least {}", section.place,
           section.heading, 2 * kOrder);
    }
    return static_cast<std::size_t>(count);
  };
  const std::size_t columns = knot_count(0);
  const std::size_t rows = knot_count(1);
  const std::size_t coefficients = (columns - kOrder) * (rows - kOrder);
  section.expect_count(2 + columns + rows + coefficients);

  std::size_t next = 2;
  const auto take = [&](std::size_t count) {
    std::vector<float> values(count);
    for (float& value : values) value = static_cast<float>(numbers[next++]);
    return values;
  };
  const auto take_knots = [&](std::size_t count) {
    std::vector<float> knots = take(count);
    if (!std::ranges::is_sorted(knots) || knots[count - kOrder - 1] == knots[count - kOrder])
      fail("{}: the knots of {} do not rise", section.place, section.heading);
    return knots;
  };
  return {take_knots(columns), take_knots(rows), take(coefficients)};
}

void read_region(const Section& section, Spline& spline) {
  section.expect_count(4);
  spline.first_column = section.numbers[0];
  spline.first_row = section.numbers[1];
  spline.end_column = section.numbers[2];
  spline.end_row = section.numbers[3];
  const double rows = spline.end_row - spline.first_row;
  const double columns = spline.end_column - spline.first_column;
  if (rows < 1 || columns < 1 || rows * columns > limits::kFramePixels) {
    fail("{}: {} is {:g}x{:g} pixels, but must hold 1 to {}", section.place, section.heading, rows,
         columns, limits::kFramePixels);
  }
}

void read_pixel_sizes(const Section& section, Spline& spline) {
  section.expect_count(3);
  spline.pixel2_m = section.numbers[1] * 1e-6;
  spline.pixel1_m = section.numbers[2] * 1e-6;
  if (spline.pixel1_m <= 0 || spline.pixel2_m <= 0)
    fail("{}: the pixel sizes must be above 0", section.place);
}

}  // namespace

Spline parse_spline(std::string_view content, const std::string& path) {
  const std::string text = decode_text(content);
  const Sections sections(text, path);
  Spline spline;
  read_region(sections[kRegion], spline);
  read_pixel_sizes(sections[kSizes], spline);
  spline.column_shift = read_surface(sections[kColumnShift]);
  spline.row_shift = read_surface(sections[kRowShift]);
  return spline;
}

}  // namespace ringfold
