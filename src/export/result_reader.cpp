#include "export/result_reader.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <utility>

#include "geometry/unit.hpp"
#include "hdf5/reading.hpp"
#include "input/frame.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"
#include "result/result_layout.hpp"

namespace ringfold {
namespace {

using hdf5::Extent;
using hdf5::Handle;

[[noreturn]] void refuse_altered(const std::string& place, std::string_view name) {
  fail("{}: is not a whole result of ringfold: its {} is absent or has been altered", place, name);
}

/// Empty unless it is a dataset.
Extent extent_at(const Handle& object) {
  return object.valid() && H5Iget_type(object) == H5I_DATASET ? hdf5::extent_of(object) : Extent{};
}

template <class T>
std::vector<T> read_array(hid_t data, const char* name, hid_t type, const Extent& due,
                          const std::string& place) {
  const Handle array = hdf5::try_open(data, name);
  if (extent_at(array) != due) refuse_altered(place, name);
  std::size_t size = 1;
  for (const hsize_t length : due) size *= length;
  std::vector<T> values(size);
  hdf5::check(H5Dread(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()),
              fmt::format("{}: cannot read {}", place, name));
  return values;
}

StoredAxis read_axis(hid_t data, const char* name, hsize_t length, const std::string& place) {
  StoredAxis axis{"", read_array<double>(data, name, H5T_NATIVE_DOUBLE, {length}, place)};
  const auto units = hdf5::read_text_attribute(hdf5::try_open(data, name), "unit");
  const bool ascending =
      std::ranges::all_of(axis.centres, [](double x) { return std::isfinite(x); }) &&
      std::ranges::adjacent_find(axis.centres, std::greater_equal{}) == axis.centres.end();
  if (!ascending || units.size() != 1) refuse_altered(place, name);
  axis.unit = units.front();
  if (std::ranges::find(kUnits, axis.unit, &Unit::name) == kUnits.end())
    fail("{}: its {} is in '{}', a unit that this release does not know", place, name,
         excerpt(axis.unit));
  return axis;
}

}  // namespace

StoredOutput::StoredOutput(hid_t file, const std::string& path, std::string name)
    : name_(std::move(name)), place_(name_.empty() ? path : path + ", output " + excerpt(name_)) {
  const Handle data =
      hdf5::try_open(file, name_.empty() ? "/entry/data" : "/entry/" + name_ + "/data");
  intensity_ = hdf5::try_open(data, "I");
  errors_ = hdf5::try_open(data, "I_errors");
  const Extent extent = extent_at(intensity_);
  if (extent.size() < 2 || extent.size() > 3 || std::ranges::count(extent, 0) > 0)
    refuse_altered(place_, "I");
  const hsize_t sectors = extent.size() == 3 ? extent[1] : 1;
  if (extent.front() > limits::kFrames || extent.back() > limits::kBins / sectors)
    refuse_altered(place_, "I");
  if (has_errors() && extent_at(errors_) != extent) refuse_altered(place_, "I_errors");

  radial_ = read_axis(data, "radial_axis", extent.back(), place_);
  if (extent.size() == 3) azimuthal_ = read_axis(data, "azimuthal_axis", sectors, place_);
  norm_ = read_array<double>(data, "norm", H5T_NATIVE_DOUBLE, {extent.begin() + 1, extent.end()},
                             place_);
  status_ =
      read_array<std::uint8_t>(data, "frame_status", H5T_NATIVE_UINT8, {extent.front()}, place_);
  const Handle monitor =
      hdf5::try_open(file, name_.empty() ? "/entry/monitor" : "/entry/" + name_ + "/monitor");
  if (monitor.valid())
    monitor_ = read_array<double>(monitor, "data", H5T_NATIVE_DOUBLE, {extent.front()}, place_);
  const auto empty = hdf5::read_number_attribute(intensity_, "empty");
  if (!empty) refuse_altered(place_, "I");
  empty_ = static_cast<float>(*empty);
}

std::vector<double> StoredOutput::read_row(hid_t dataset, std::size_t frame) const {
  const std::string what = fmt::format("{}: cannot read frame {}", place_, frame);
  const Handle stored = hdf5::own(H5Dget_space(dataset), what);
  Extent count = hdf5::extent_of_space(stored);
  Extent start(count.size(), 0);
  start.front() = frame;
  count.front() = 1;
  hdf5::check(
      H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
      what);
  const Handle memory = hdf5::make_space(count);
  std::vector<double> row(norm_.size());
  hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, memory, stored, H5P_DEFAULT, row.data()), what);
  return row;
}

Bins StoredOutput::read(std::size_t frame) const {
  Bins bins{read_row(intensity_, frame), {}};
  if (has_errors()) bins.sigma = read_row(errors_, frame);
  // Where empty bins hold 0, it is the negative zero, which no measurement gives.
  const auto marks_empty = [&](double value) {
    return value == empty_ && (value != 0 || std::signbit(value));
  };
  for (std::size_t bin = 0; bin < norm_.size(); ++bin) {
    double& intensity = bins.intensity[bin];
    const double sigma = has_errors() ? bins.sigma[bin] : intensity;
    if (norm_[bin] == 0 || !std::isfinite(intensity) || !std::isfinite(sigma) ||
        (marks_empty(intensity) && marks_empty(sigma)))
      intensity = std::numeric_limits<double>::quiet_NaN();
  }
  return bins;
}

StoredResult open_result(const std::string& path, bool allow_partial) {
  const bool partial = path.ends_with(".partial");
  const auto refuse_unfinished = [&] {
    if (partial && allow_partial) return;
    fail("{}: is unfinished; 'ringfold integrate --resume' completes it", path);
  };
  StoredResult result{open_result_file(path), std::nullopt, {}};
  if (partial) refuse_unfinished();

  const Handle entry = hdf5::try_open(result.file, "entry");
  if (!entry.valid()) refuse_altered(path, "/entry");
  for (const std::string& name : hdf5::link_names(entry)) {
    const auto classes = hdf5::read_text_attribute(hdf5::try_open(entry, name), "NX_class");
    if (classes.size() == 1 && classes.front() == "NXsubentry")
      result.outputs.emplace_back(result.file, path, name);
  }
  if (result.outputs.empty()) result.outputs.emplace_back(result.file, path, "");
  for (const StoredOutput& output : result.outputs) {
    if (output.status().size() != result.outputs.front().status().size())
      refuse_altered(output.place(), "frame_status");
    if (std::ranges::count(output.status(), static_cast<std::uint8_t>(FrameStatus::pending)) > 0)
      refuse_unfinished();
  }
  const auto wavelength = hdf5::read_number(entry, "instrument/monochromator/wavelength");
  if (wavelength > 0.0) result.wavelength_angstrom = wavelength;
  return result;
}

}  // namespace ringfold
