#include "result/products/pattern_group.hpp"

#include <limits>

#include "hdf5/reading.hpp"
#include "platform/arithmetic.hpp"

namespace ringfold {

using hdf5::Node;

void label(const Node& node, std::string_view long_name, std::string_view units) {
  node.attribute("long_name", std::string(long_name)).attribute("units", std::string(units));
}

std::vector<std::string> axis_names(const OutputDescription& output) {
  if (output.axes.size() == 1) return {"radial_axis"};
  return {"azimuthal_axis", "radial_axis"};
}

hdf5::Extent pattern_extent(const hdf5::Extent& before, const OutputDescription& output,
                            const hdf5::Extent& after) {
  hdf5::Extent extent = before;
  for (const Axis& axis : output.axes) extent.push_back(axis.centres.size());
  extent.insert(extent.end(), after.begin(), after.end());
  return extent;
}

void describe_signal(const Node& group, const std::vector<std::string>& axes, bool as_image) {
  group.attribute("signal", "I").attribute("axes", axes);
  group.attribute("interpretation", as_image ? "image" : "spectrum");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i] != ".")
      group.attribute((axes[i] + "_indices").c_str(), static_cast<std::int64_t>(i));
  }
}

void write_with_plot(const Node& entry, const char* name, const GroupWriter& fill,
                     const GroupWriter& describe) {
  const Node group = entry.group(name, "NXcollection");
  fill(group);
  const std::vector<std::string> members = hdf5::link_names(group.id());
  const Node plot = group.group(kPlotGroup, "NXdata");
  for (const std::string& member : members) {
    hdf5::check(
        H5Lcopy(group.id(), member.c_str(), plot.id(), member.c_str(), H5P_DEFAULT, H5P_DEFAULT),
        group.failure_prefix());
  }
  describe(group);
  describe(plot);
  group.attribute("default", kPlotGroup);
}

Node writable_array(const Node& group, const char* name, hid_t type, const hdf5::Extent& extent,
                    bool fills) {
  const hdf5::Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_alloc_time(creation, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(creation, fills ? H5D_FILL_TIME_ALLOC : H5D_FILL_TIME_NEVER);
  const double fill =
      H5Tget_class(type) == H5T_FLOAT ? std::numeric_limits<double>::quiet_NaN() : 0;
  H5Pset_fill_value(creation, H5T_NATIVE_DOUBLE, &fill);
  return group.dataset(name, type, extent, creation);
}

void add_row_arrays(const Node& group, const OutputDescription& output, const hdf5::Extent& rows) {
  const hdf5::Extent extent = pattern_extent(rows, output);
  const bool fills = product(extent) <= kMostValuesFilledAtOnce;
  const Node intensity = writable_array(group, "I", H5T_NATIVE_FLOAT, extent, fills);
  // NXazint allows no other unit, even where the rows have been divided by a thickness.
  label(intensity, "intensity", "arbitrary units");
  intensity.attribute("empty", double{output.empty});
  if (output.has_errors) {
    label(writable_array(group, "I_errors", H5T_NATIVE_FLOAT, extent, fills),
          "estimated intensity error", "arbitrary units");
  }
  writable_array(group, "frame_status", H5T_NATIVE_UINT8, rows)
      .attribute("long_name", "0 pending, 1 done, 2 missing, 3 damaged");
}

void write_counter(const Node& group, const Counter& counter) {
  const Node field = group.field(counter.name.c_str(), counter.values);
  if (!counter.units.empty()) field.attribute("units", counter.units);
}

}  // namespace ringfold
