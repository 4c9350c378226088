#include "export/text_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <iterator>

#include "platform/text.hpp"

namespace ringfold {
namespace {

using Points = std::span<const TextPoint>;

/// One line of ASCII. Readers take "name=value" in a header for a setting, and split at commas.
std::string inert(std::string text) {
  for (char& letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code < ' ' || code > '~' ||
        std::string_view("=,;\"").find(letter) != std::string_view::npos)
      letter = '_';
  }
  return text;
}

std::string heading(const PatternLabel& label) {
  return inert(label.sector.empty() ? label.title : label.title + " at " + label.sector);
}

/// Nine digits tell all float32 values apart.
void append_point(std::string& text, const TextPoint& point, bool with_error, char separator) {
  fmt::format_to(std::back_inserter(text), "{:.12g}{}{:.8e}", point.x, separator, point.intensity);
  if (with_error) fmt::format_to(std::back_inserter(text), "{}{:.8e}", separator, point.sigma);
}

std::string columns(Points points, const PatternLabel& label, char separator) {
  std::string text;
  for (const TextPoint& point : points) {
    append_point(text, point, label.with_errors, separator);
    text += '\n';
  }
  return text;
}

/// No comment sign suits TOPAS, FullProf and GSAS-II alike, so there is no header.
std::string bare_text(Points points, const PatternLabel& label) {
  return columns(points, label, ' ');
}

std::string dat_text(Points points, const PatternLabel& label) {
  std::string text = fmt::format("# pattern: {}\n", heading(label));
  if (label.wavelength_angstrom)
    text += fmt::format("# wavelength_angstrom = {:.10g}\n", *label.wavelength_angstrom);
  text += fmt::format("# columns: {} I{}\n", label.unit, label.with_errors ? " sigma" : "");
  return text + columns(points, label, ' ');
}

/// GSAS-II looks for signs of a q axis in each header line that lacks "2-theta", the title too.
std::string chi_text(Points points, const PatternLabel& label) {
  return fmt::format("2-theta pattern {}\n2-Theta Angle (Degrees)\nIntensity\n{:>12}\n",
                     heading(label), points.size()) +
         columns(points, label, ' ');
}

/// Every point carries its own x, so the step in the BANK line is only the narrowest there is.
std::string fxye_text(Points points, const PatternLabel& label) {
  constexpr double kCentidegrees = 100;
  constexpr std::size_t kRecordLength = 80;
  double step_deg = points.size() > 1 ? points[1].x - points[0].x : 1;
  for (std::size_t index = 2; index < points.size(); ++index)
    step_deg = std::min(step_deg, points[index].x - points[index - 1].x);
  std::string text;
  const auto add_record = [&](std::string record) {
    record.resize(kRecordLength, ' ');
    text += record + "\r\n";
  };
  add_record("Pattern " + heading(label));
  add_record(fmt::format("BANK 1 {0} {0} CONS {1:.12g} {2:.9g} 0 0 FXYE", points.size(),
                         points.front().x * kCentidegrees, step_deg * kCentidegrees));
  for (const TextPoint& point : points) {
    std::string record;
    append_point(record, {point.x * kCentidegrees, point.intensity, point.sigma}, true, ' ');
    add_record(record);
  }
  return text;
}

/// It has no title, so no cell holds text that a spreadsheet could take for a formula.
std::string csv_text(Points points, const PatternLabel& label) {
  return fmt::format("{},I{}\n", label.unit, label.with_errors ? ",sigma" : "") +
         columns(points, label, ',');
}

bool is_own_point(std::string_view line, char separator) {
  std::vector<double> numbers;
  for (const std::string_view word : split(line, separator))
    numbers.push_back(parse_number<double>(word).value_or(0));
  if (numbers.size() < 2) return false;
  std::string own;
  append_point(own, {numbers[0], numbers[1], numbers.back()}, numbers.size() > 2, separator);
  return own == line;
}

}  // namespace

std::span<const TextFormat> text_formats() {
  using enum ErrorColumn;
  using enum Abscissa;
  static constexpr auto kFormats = std::to_array<TextFormat>({
      {"xy", assumed_two_theta, never, bare_text},
      {"xye", assumed_two_theta, required, bare_text},
      {"dat", assumed_q, if_known, dat_text},
      {"chi", two_theta, never, chi_text},
      {"fxye", two_theta, required, fxye_text},
      {"csv", as_labelled, if_known, csv_text},
  });
  return kFormats;
}

const TextFormat* format_named_by(const std::string& path) {
  const std::string suffix = suffix_of(path);
  std::error_code ignored;
  if (suffix.empty() || std::filesystem::is_directory(path, ignored)) return nullptr;
  const auto format = std::ranges::find(text_formats(), suffix.substr(1), &TextFormat::name);
  return format == text_formats().end() ? nullptr : &*format;
}

std::optional<std::string> obstacle_to(const TextFormat& format, std::string_view unit,
                                       bool is_asked, bool has_errors) {
  using enum Abscissa;
  const bool is_angle = unit.starts_with("2th_");
  // Radians that nobody has asked for are written as degrees.
  const bool gives_degrees = unit == "2th_deg" || (is_angle && !is_asked);
  if (!gives_degrees &&
      (format.abscissa == two_theta || (format.abscissa == assumed_two_theta && !is_asked)))
    return fmt::format(
        "{} needs 2theta in degrees, but the axis is {}; give --unit 2th_deg, or write dat or csv",
        format.name, unit);
  if (format.abscissa == assumed_q && is_angle && !is_asked)
    return fmt::format(
        "programs take the axis of a {} file for q, but it is {}; give --unit q_A^-1 or --unit "
        "q_nm^-1, or --unit {} to keep it",
        format.name, unit, unit);
  if (format.errors == ErrorColumn::required && !has_errors)
    return fmt::format(
        "{} needs errors, and there are none; write xy, or integrate with --error-model poisson",
        format.name);
  return std::nullopt;
}

bool is_exported_text(std::string_view head) {
  // Two formats have no header, so it is the way in which the numbers are spelt that tells.
  constexpr std::size_t kMostHeaderLines = 4;
  std::vector<std::string_view> lines = split_lines(head);
  lines.resize(std::min(lines.size(), kMostHeaderLines + 1));
  return std::ranges::any_of(lines, [](std::string_view line) {
    return is_own_point(trim(line), ' ') || is_own_point(line, ',');
  });
}

}  // namespace ringfold
