// The Product of curves or cakes, with one group for each of the job's outputs.
#include "result/products/patterns.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>

#include "platform/arithmetic.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"
#include "result/products/pattern_filler.hpp"
#include "result/products/pattern_group.hpp"
#include "result/products/scan_map.hpp"

namespace ringfold {
namespace {

/// The first release left 0 in the pending rows of large files. Putting NaN there takes memory.
constexpr std::size_t kMostBlankedBytes = std::size_t{1} << 30;

void write_axis(const hdf5::Node& data, const std::string& name, const Axis& axis) {
  const Unit& unit = axis.unit;
  const bool is_sector = name == "azimuthal_axis" && unit.kind == UnitKind::azimuth;
  const std::string quantity(is_sector ? "azimuthal" : unit.long_name);
  const hdf5::Node centres = data.field(name.c_str(), axis.centres);
  label(centres, is_sector ? "azimuthal bin center" : quantity, unit.symbol);
  centres.attribute("unit", std::string(unit.name));
  label(data.field((name + "_edges").c_str(), axis.edges), quantity + " bin edges", unit.symbol);
}

void write_correlation(const hdf5::Node& data, const OutputDescription& output) {
  const auto& [lags, values] = output.correlation;
  const hdf5::Extent extent{output.bins(), lags};
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  // So many lags come from the few pixels around the beam, and the other bins have zeros there.
  constexpr std::size_t kMostPlainLags = 16;
  if (lags > kMostPlainLags) {
    H5Pset_chunk(creation, 2, extent.data());
    H5Pset_deflate(creation, 1);
  }
  const hdf5::Node array = data.dataset("correlation", H5T_NATIVE_DOUBLE, extent, creation);
  hdf5::check(H5Dwrite(array.id(), H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
              array.failure_prefix());
  // Closing it would write the chunk too, but could not report a full disk.
  hdf5::check(H5Dflush(array.id()), array.failure_prefix());
  array.attribute("long_name", "correlation of each bin with the bins after it");
}

void lay_out_patterns(const hdf5::Node& entry, const ResultDescription& description) {
  for (const OutputDescription& output : description.outputs) {
    const hdf5::Node own = entry.open(output.entry_path());
    std::vector<std::string> axes = axis_names(output);
    axes.insert(axes.begin(), ".");
    const hdf5::Node data = own.group("data", "NXdata");
    describe_signal(data, axes, output.axes.size() == 2);
    add_row_arrays(data, output, {description.rows});
    for (std::size_t i = 0; i < output.axes.size(); ++i)
      write_axis(data, axes[i + 1], output.axes[i]);
    label(data.array("norm", output.norm, pattern_extent({}, output)),
          "effective number of pixels contributing to the corresponding bin", "arbitrary units");
    if (output.correlation.lags > 0) write_correlation(data, output);
    if (description.scan.has_map()) write_scan_map(own, output, description.scan);
  }
}

Axis read_axis(const ResultReader& stored, const std::string& array, hsize_t bins) {
  std::vector<double> centres = stored.numbers(array, {bins});
  const std::vector<std::string> units = stored.words(array, "unit");
  stored.require(units.size() == 1 &&
                     std::ranges::all_of(centres, [](double x) { return std::isfinite(x); }) &&
                     std::ranges::adjacent_find(centres, std::greater_equal()) == centres.end(),
                 array);
  const auto* unit = std::ranges::find(kUnits, units.front(), &Unit::name);
  if (unit == kUnits.end()) {
    fail("{}: its {} is in '{}', a unit that this release does not know", stored.path(),
         hdf5::name_in(array), excerpt(units.front()));
  }
  return {*unit, stored.numbers(array + "_edges", {bins + 1}), std::move(centres)};
}

void read_correlation(const ResultReader& stored, OutputDescription& output) {
  output.splits_pixels =
      stored.value_as<std::string>(output.entry_path() + "/reduction/input/split") != "no";
  const std::string array = output.entry_path() + "/data/correlation";
  if (!stored.has(array)) return;
  const hdf5::Extent extent = stored.extent(array);
  stored.require(extent.size() == 2 && extent.back() <= limits::kCorrelations / output.bins(),
                 array);
  output.correlation = {extent.back(), stored.numbers(array, {output.bins(), extent.back()})};
}

void read_patterns(const ResultReader& stored, ResultDescription& description) {
  for (const std::string& name : stored.output_names()) {
    OutputDescription& output = description.outputs.emplace_back();
    output.name = name;
    const std::string data = output.entry_path() + "/data";
    const hdf5::Extent extent = stored.extent(data + "/I");
    stored.require(extent.size() == 2 || extent.size() == 3, data + "/I");
    if (description.outputs.size() == 1) description.rows = extent.front();
    const hsize_t sectors = extent.size() == 3 ? extent[1] : 1;
    const std::optional<double> empty = stored.number(data + "/I", "empty");
    stored.require(empty && extent.front() == description.rows &&
                       description.rows <= limits::kFrames && sectors > 0 && extent.back() > 0 &&
                       extent.back() <= limits::kBins / sectors,
                   data + "/I");
    output.empty = static_cast<float>(empty.value_or(0));
    output.has_errors = stored.has(data + "/I_errors");
    stored.require(!output.has_errors || stored.extent(data + "/I_errors") == extent,
                   data + "/I_errors");
    stored.require(stored.extent(data + "/frame_status") == hdf5::Extent{extent.front()},
                   data + "/frame_status");
    if (extent.size() == 3)
      output.axes.push_back(read_axis(stored, data + "/azimuthal_axis", sectors));
    output.axes.push_back(read_axis(stored, data + "/radial_axis", extent.back()));
    output.norm = stored.numbers(data + "/norm", pattern_extent({}, output));
    read_correlation(stored, output);
  }
  stored.require(!description.outputs.empty(), "/entry/shard/outputs");

  const std::string entry = description.outputs.front().entry_path();
  if (!stored.has(entry + "/map")) return;
  const hdf5::Extent shape = stored.extent(entry + "/map/frame_status");
  description.scan.shape = {shape.begin(), shape.end()};
  stored.require(shape.size() > 1 &&
                     (count_frames(description.scan.shape, stored.path()) == description.rows ||
                      stored.has(kPlacesField)),
                 entry + "/map");
  description.scan.zigzag = stored.value_as<bool>(entry + "/reduction/input/zigzag");
}

bool has_same_patterns(ResultDescription& whole, const ResultDescription& part) {
  return std::ranges::equal(whole.outputs, part.outputs, [](const auto& own, const auto& other) {
    return own.name == other.name && own.bins() == other.bins() &&
           own.has_errors == other.has_errors;
  });
}

/// Returns the pending rows that do not hold NaN. A row is written from its first bin on.
std::vector<std::size_t> find_unblanked(std::span<const FrameStatus> status,
                                        const LoadedArray& rows, std::size_t bins) {
  std::vector<std::size_t> found;
  for (std::size_t row = 0; row < status.size(); ++row) {
    if (status[row] != FrameStatus::pending) continue;
    float first = 0;
    std::memcpy(&first, static_cast<char*>(rows.data) + row * bins * sizeof first, sizeof first);
    if (!std::isnan(first)) found.push_back(row);
  }
  return found;
}

}  // namespace

const Product patterns_product{lay_out_patterns, read_patterns, has_same_patterns,
                               open_pattern_filler};

LoadedPatterns load_patterns(const ResultReader& stored, const ResultDescription& description,
                             const OutputDescription& output, bool in_map) {
  const std::string group = output.entry_path() + (in_map ? "/map" : "/data");
  const std::vector<std::size_t>& map = description.scan.shape;
  const hdf5::Extent rows =
      in_map ? hdf5::Extent(map.begin(), map.end()) : hdf5::Extent{description.rows};
  const auto load = [&](const char* name) {
    return stored.load(group + name, PixelType::float32, pattern_extent(rows, output));
  };
  // The status is read first, so that a running job has written each row that it calls done.
  LoadedPatterns loaded{stored.status_in(group, rows), load("/I"), std::nullopt};
  if (output.has_errors) loaded.errors = load("/I_errors");

  std::vector<FrameStatus>& status = loaded.status;
  const std::vector<float> blank(output.bins(), std::numeric_limits<float>::quiet_NaN());
  const ByteView blank_row = view_bytes(blank);
  const bool drops_last_rows =
      !in_map && (description.following ||
                  find_unblanked(status, loaded.intensity, blank.size()).size() * blank_row.size() >
                      kMostBlankedBytes);
  while (drops_last_rows && !status.empty() && status.back() == FrameStatus::pending)
    status.pop_back();
  for (LoadedArray* array : {&loaded.intensity, loaded.errors ? &*loaded.errors : nullptr}) {
    if (array == nullptr) continue;
    if (drops_last_rows) array->lengths.front() = status.size();
    for (const std::size_t row : find_unblanked(status, *array, blank.size()))
      std::ranges::copy(blank_row,
                        static_cast<std::uint8_t*>(array->data) + row * blank_row.size());
  }
  return loaded;
}

}  // namespace ringfold
