#include "export/text_formats.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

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

}  // namespace

std::span<const TextFormat> text_formats() {
  using enum ErrorColumn;
  static constexpr auto kFormats = std::to_array<TextFormat>({
      {"xy", true, never, bare_text},
      {"xye", true, required, bare_text},
      {"dat", false, if_known, dat_text},
      {"chi", true, never, chi_text},
      {"fxye", true, required, fxye_text},
      {"csv", false, if_known, csv_text},
  });
  return kFormats;
}

}  // namespace ringfold
