#include "export/target.hpp"

#include <algorithm>

#include "export/axis_conversion.hpp"
#include "input/suffixes.hpp"
#include "platform/choice.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

struct AnyFormat {
  std::string_view name;
  std::string suffixes;
  const TextFormat* text;
  const BinaryFormat* binary;
};

std::vector<AnyFormat> all_formats() {
  std::vector<AnyFormat> formats;
  for (const TextFormat& text : text_formats())
    formats.push_back({text.name, fmt::format(".{}", text.name), &text, nullptr});
  for (const BinaryFormat& binary : binary_formats())
    formats.push_back({binary.name, std::string(binary.suffixes), nullptr, &binary});
  return formats;
}

bool is_unit_asked(const ExportedOutput& output, const ExportOptions& options) {
  return options.unit || options.asked_outputs.contains(output.name());
}

}  // namespace

std::string list_export_formats() { return list_names(all_formats()); }

Target::Target(const ExportOptions& options) {
  const std::vector<AnyFormat> formats = all_formats();
  const AnyFormat* format =
      options.format ? &choose(formats, *options.format, "--format") : nullptr;
  if (options.output.empty())
    fail<UsageError>("-o is required: it names the folder or the file to write");
  const std::filesystem::path output = options.output;
  std::error_code ignored;
  const bool may_be_file = !is_directory(output, ignored);
  const auto names_file = [&](const AnyFormat& own) {
    return may_be_file && has_suffix(options.output, own.suffixes);
  };
  if (format == nullptr) {
    // The suffix of an HDF5 file does not say for which program it is.
    const auto named = std::ranges::find_if(formats, names_file);
    if (named == formats.end() || has_hdf5_suffix(options.output)) {
      fail<UsageError>("--format is required, unless -o has the suffix of one of {}, tif, edf",
                       list_names(text_formats()));
    }
    format = &*named;
  }
  text = format->text;
  binary = format->binary;
  is_file = names_file(*format);
  const std::string_view usual_suffix = split(format->suffixes, ' ').front();
  if (!is_file && may_be_file && joins_rows() && has_hdf5_suffix(options.output))
    fail<UsageError>("{}: a {} file must end in {}", options.output, format->name, usual_suffix);
  folder = is_file ? output.parent_path() : output;
  stem = is_file ? output.stem() : std::filesystem::path(options.result).stem();
  suffix = is_file ? output.extension().string() : std::string(usual_suffix);
  // Without its format in the name, the file could meet the result itself.
  if (!is_file && joins_rows()) suffix = fmt::format("_{}{}", format->name, suffix);
  if (binary != nullptr && binary->needs_map && (options.mean || options.frames))
    fail<UsageError>("{} holds a whole map, so it does not go with --mean or --frames",
                     binary->name);
}

const Unit& Target::unit_for(const ExportedOutput& output, const ExportOptions& options) const {
  std::string_view unit =
      options.unit ? std::string_view(*options.unit) : output.radial().unit.name;
  if (!is_unit_asked(output, options)) {
    if (text != nullptr && unit == "2th_rad" &&
        (text->abscissa == Abscissa::two_theta || text->abscissa == Abscissa::assumed_two_theta))
      unit = "2th_deg";
    if (binary != nullptr && !binary->unit.empty() && unit != binary->also_unit)
      unit = binary->unit;
  }
  return choose(kUnits, unit, "--unit");
}

std::optional<std::string> Target::obstacle(const ExportedOutput& output,
                                            const ExportOptions& options) const {
  const Unit& unit = unit_for(output, options);
  std::optional<std::string> why;
  if (text != nullptr)
    why = obstacle_to(*text, unit.name, is_unit_asked(output, options),
                      output.description.has_errors);
  if (why) return output.place() + ": " + *why;
  try {
    const std::vector<double> x = convert_axis(output, unit);
    if (binary != nullptr) why = obstacle_to(*binary, output, unit, x);
  } catch (const Error& error) {
    return error.what();
  }
  return why ? std::optional(output.place() + ": " + *why) : std::nullopt;
}

}  // namespace ringfold
