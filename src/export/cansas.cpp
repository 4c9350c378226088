// NXcanSAS, for SasView. Each row is an entry, since readers take a 2D array for one image.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "export/binary_formats.hpp"

namespace ringfold {
namespace {

/// A list of curves shows nothing but this, so it says what the row is.
std::string title_of(const ExportedRows& rows, std::optional<std::size_t> row) {
  std::string title = rows.title(row);
  if (!row) return title;
  if (const auto& origins = rows.output.result.description.origins; !origins.empty()) {
    const RowOrigins& first = origins.front();
    const std::filesystem::path file = first.files[static_cast<std::size_t>(first.file[*row])];
    title += fmt::format(": {}, frame {}", file.filename().string(), first.frame[*row]);
  }
  for (const Counter& counter : rows.output.scan().copied)
    title += fmt::format(", {} {:.7g}", counter.name, counter.values[*row]);
  return title;
}

void write_points(const hdf5::Node& entry, const ExportedRows& rows, const Bins& bins) {
  std::vector<std::size_t> kept;
  for (std::size_t bin = 0; bin < rows.x.size(); ++bin) {
    if (!std::isnan(bins.intensity[bin]) && !std::isnan(rows.x[bin])) kept.push_back(bin);
  }
  std::ranges::sort(kept, {}, [&](std::size_t bin) { return rows.x[bin]; });
  const hdf5::Node data = entry.group("sasdata", "NXdata");
  data.attribute("canSAS_class", "SASdata").attribute("signal", "I");
  data.attribute("I_axes", "Q").attribute("Q_indices", 0);
  const auto write = [&](const char* name, const std::vector<double>& all, std::string units) {
    std::vector<double> values;
    values.reserve(kept.size());
    for (const std::size_t bin : kept) values.push_back(all[bin]);
    hdf5::Node field = data.field(name, values);
    field.attribute("units", std::move(units));
    return field;
  };
  const char* units = rows.output.scan().thickness ? "1/cm" : "arbitrary";
  write("Q", rows.x, std::string(rows.unit.symbol));
  const hdf5::Node intensity = write("I", bins.intensity, units);
  if (bins.sigma.empty()) return;
  intensity.attribute("uncertainties", "Idev");
  write("Idev", bins.sigma, units);
}

}  // namespace

void write_cansas(const std::string& path, const ExportedRows& rows) {
  hdf5::Node file = create_exported_file(path);
  const std::size_t digits =
      std::max<std::size_t>(5, std::to_string(rows.output.result.status.size() - 1).size());
  bool is_first = true;
  for (const std::optional<std::size_t> row : rows.rows) {
    const Bins bins = rows.read(row);
    if (std::ranges::all_of(bins.intensity, [](double value) { return std::isnan(value); }))
      continue;
    const std::string name = fmt::format("sasentry{:0{}}", row.value_or(0), digits);
    if (std::exchange(is_first, false)) file.attribute("default", name);
    const hdf5::Node entry = file.group(name.c_str(), "NXentry");
    entry.attribute("canSAS_class", "SASentry").attribute("version", "1.1");
    entry.attribute("default", "sasdata");
    entry.field("definition", "NXcanSAS");
    entry.field("title", title_of(rows, row));
    entry.field("run", row ? std::to_string(*row) : "mean");
    write_points(entry, rows, bins);
  }
  file.close_file();
}

}  // namespace ringfold
