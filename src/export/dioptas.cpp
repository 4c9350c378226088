// The file that Dioptas's batch window saves and loads.
#include <algorithm>
#include <array>
#include <limits>
#include <map>
#include <set>

#include "export/binary_formats.hpp"

namespace ringfold {
namespace {

using Rows = std::vector<std::optional<std::size_t>>;

/// A lost row keeps its place, as NaN, unless its whole file was lost. The window fails on the name
/// of a file that is absent.
Rows rows_of_present_files(const ExportedRows& rows) {
  const ExportedResult& result = rows.output.result;
  Rows kept(rows.rows.begin(), rows.rows.end());
  if (result.description.origins.empty()) return kept;
  const std::vector<std::int64_t>& file = result.description.origins.front().file;
  std::set<std::int64_t> present;
  for (std::size_t row = 0; row < file.size(); ++row) {
    if (result.status[row] == FrameStatus::done) present.insert(file[row]);
  }
  std::erase_if(
      kept, [&](std::optional<std::size_t> row) { return row && !present.contains(file[*row]); });
  return kept;
}

void write_sources(const hdf5::Node& process, const ExportedResult& result, const Rows& rows) {
  const std::vector<RowOrigins>& all = result.description.origins;
  const auto* lengths = std::get_if<std::vector<std::int64_t>>(
      field_named(result.description.provenance, "input_frames"));
  const bool is_known =
      !all.empty() && lengths != nullptr && lengths->size() == all.front().files.size();
  std::vector<std::string> files;
  std::vector<std::int64_t> totals{0};
  std::vector<std::int64_t> positions;
  std::map<std::size_t, std::int64_t> numbers;
  for (const std::optional<std::size_t> row : rows) {
    // The mean shows the first frame.
    const auto input = static_cast<std::size_t>(is_known ? all.front().file[row.value_or(0)] : 0);
    const auto [number, is_new] = numbers.try_emplace(input, files.size());
    if (is_new) {
      files.push_back(is_known ? all.front().files[input] : "unknown");
      totals.push_back(totals.back() + (is_known ? (*lengths)[input] : std::ssize(result.status)));
    }
    positions.push_back(number->second);
    positions.push_back(is_known ? all.front().frame[row.value_or(0)]
                                 : static_cast<std::int64_t>(row.value_or(0)));
  }
  process.field("files", files);
  process.field("file_map", totals);
  const hdf5::Node array = process.dataset("pos_map", H5T_NATIVE_INT64,
                                           std::array<hsize_t, 2>{rows.size(), 2}, H5P_DEFAULT);
  hdf5::check(
      H5Dwrite(array.id(), H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, positions.data()),
      array.failure_prefix());
  // Given a PONI file here, the window would integrate the frames again.
  process.field("cal_file", "");
}

void write_batch(const hdf5::Node& entry, const ExportedRows& rows) {
  const Rows kept = rows_of_present_files(rows);
  const hdf5::Node result = entry.group("result", "NXdata");
  result.attribute("signal", "data").attribute("axes", std::vector<std::string>{".", "binning"});
  result.field("binning", rows.x).attribute("radial_unit", "2th_deg").attribute("units", "degrees");
  const hdf5::Node data = result.dataset(
      "data", H5T_NATIVE_FLOAT, std::array<hsize_t, 2>{kept.size(), rows.x.size()}, H5P_DEFAULT);
  for (std::size_t i = 0; i < kept.size(); ++i) {
    std::vector<double> curve = rows.read(kept[i]).intensity;
    curve.resize(rows.x.size(), std::numeric_limits<double>::quiet_NaN());
    write_curve(data, {i}, curve);
  }
  write_sources(entry.group("process", "NXprocess"), rows.output.result, kept);
}

}  // namespace

void write_dioptas_batch(const std::string& path, const ExportedRows& rows) {
  hdf5::Node file = create_exported_file(path);
  file.attribute("default", "processed");
  write_batch(file.group("processed", "NXentry").attribute("default", "result"), rows);
  file.close_file();
}

}  // namespace ringfold
