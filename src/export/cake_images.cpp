// A cake as an image in float32, with its axes in the header under the names that pyFAI gives them.
#include <tiffio.h>

#include <cerrno>
#include <cmath>
#include <memory>

#include "export/binary_formats.hpp"
#include "platform/arithmetic.hpp"
#include "platform/fail.hpp"
#include "platform/file.hpp"

namespace ringfold {
namespace {

/// Each item is its key, `sign`, its value and `end`. The limits are the centres of the outer bins.
std::string header_text(const ExportedRows& rows, std::string_view sign, std::string_view end) {
  std::string text = fmt::format("creator{}{}{}", sign, kExportCreator, end);
  const auto add = [&](std::string_view name, std::string_view suffix, double value) {
    text += fmt::format("{}{}{}{}{}", name, suffix, sign, value, end);
  };
  const Axis& azimuthal = rows.output.description.axes.front();
  add(rows.unit.name, "_min", rows.x.front());
  add(rows.unit.name, "_max", rows.x.back());
  add(azimuthal.unit.name, "_min", azimuthal.centres.front());
  add(azimuthal.unit.name, "_max", azimuthal.centres.back());
  if (rows.output.wavelength_angstrom() > 0)
    add("wavelength", "", rows.output.wavelength_angstrom() / 1e10);
  return text;
}

/// An empty bin holds what it does in the result.
std::vector<float> pixels_of(const std::vector<double>& values, const Bins& bins, float empty) {
  std::vector<float> pixels(values.begin(), values.end());
  for (std::size_t bin = 0; bin < pixels.size(); ++bin) {
    if (std::isnan(bins.intensity[bin])) pixels[bin] = empty == 0 ? -0.0F : empty;
  }
  return pixels;
}

}  // namespace

void write_cake_edf(const std::string& path, const ExportedRows& rows) {
  constexpr std::size_t kHeaderBlockBytes = 512;
  const Bins bins = rows.read(rows.rows.front());
  std::string content;
  for (const std::vector<double>* values : {&bins.intensity, &bins.sigma}) {
    if (values->empty()) continue;
    const std::vector<float> pixels = pixels_of(*values, bins, rows.output.description.empty);
    const ByteView bytes = view_bytes(pixels);
    std::string header = fmt::format(
        "{{\nEDF_DataBlockID = 1.Image.{} ;\nEDF_BinarySize = {} ;\nByteOrder = LowByteFirst ;\n"
        "DataType = FloatValue ;\nDim_1 = {} ;\nDim_2 = {} ;\nSize = {} ;\n{}",
        content.empty() ? "Psd" : "Error", bytes.size(), rows.x.size(),
        pixels.size() / rows.x.size(), bytes.size(), header_text(rows, " = ", " ;\n"));
    header.resize(round_up(header.size() + 2, kHeaderBlockBytes) - 2, ' ');
    content.append(header).append("}\n").append(bytes.begin(), bytes.end());
  }
  write_text_file(path, content);
}

void write_cake_tiff(const std::string& path, const ExportedRows& rows) {
  const Bins bins = rows.read(rows.rows.front());
  std::vector<float> pixels = pixels_of(bins.intensity, bins, rows.output.description.empty);
  const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(
      TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  TIFFOpenOptionsSetErrorHandlerExtR(
      options.get(), [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(
      TIFFOpenExt(path.c_str(), "w", options.get()), TIFFClose);
  if (!tiff) fail("{}: cannot create: {}", path, errno_text(errno));
  const auto sectors = static_cast<std::uint32_t>(pixels.size() / rows.x.size());
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEWIDTH, static_cast<std::uint32_t>(rows.x.size()));
  TIFFSetField(tiff.get(), TIFFTAG_IMAGELENGTH, sectors);
  TIFFSetField(tiff.get(), TIFFTAG_ROWSPERSTRIP, sectors);
  TIFFSetField(tiff.get(), TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff.get(), TIFFTAG_BITSPERSAMPLE, 32);
  TIFFSetField(tiff.get(), TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  TIFFSetField(tiff.get(), TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff.get(), TIFFTAG_IMAGEDESCRIPTION, header_text(rows, "=", "\n").c_str());
  const auto bytes = static_cast<tmsize_t>(pixels.size() * sizeof(float));
  if (TIFFWriteEncodedStrip(tiff.get(), 0, pixels.data(), bytes) != bytes ||
      TIFFFlush(tiff.get()) != 1)
    fail("{}: cannot write: {}", path, errno_text(errno));
}

}  // namespace ringfold
