#include "result/products/scan_map.hpp"

#include <algorithm>
#include <limits>

#include "platform/arithmetic.hpp"
#include "platform/interruption.hpp"
#include "result/products/pattern_group.hpp"
#include "result/products/scan_motors.hpp"

namespace ringfold {
namespace {

using hdf5::Extent;
using hdf5::Handle;
using hdf5::Node;

/// Each bin of a sinogram is a mapping of its own, and HDF5 gets slow with more.
constexpr std::size_t kMostSinogramBins = 16384;

class MapWriter {
 public:
  MapWriter(const OutputDescription& output, const ScanRecord& scan)
      : output_(output),
        scan_(scan),
        shape_(scan.shape.begin(), scan.shape.end()),
        source_path_(output.entry_path() + (scan.has_reordered_map() ? "/map/" : "/data/")),
        source_rows_(scan.has_reordered_map() ? shape_ : Extent{product(scan.shape)}),
        motors_(find_motors(scan)) {
    if (output.has_errors) signals_.push_back("I_errors");
  }

  void write(const Node& entry) const {
    write_group(entry, "map", false, &MapWriter::fill_map);
    if (output_.bins() <= kMostSinogramBins)
      write_group(entry, "sinogram", true, &MapWriter::fill_sinograms);
  }

 private:
  void fill_map(const Node& map) const {
    if (scan_.has_reordered_map()) {
      add_row_arrays(map, output_, shape_);
    } else {
      reshape(map, "frame_status", H5T_NATIVE_UINT8, source_rows_, shape_);
      for (const char* name : signals_) {
        reshape(map, name, H5T_NATIVE_FLOAT, pattern_extent(source_rows_, output_),
                pattern_extent(shape_, output_));
      }
    }
    for (const Counter& counter : scan_.copied) {
      if (std::ranges::count(motors_, counter.name, &Counter::name) == 0) write_image(map, counter);
    }
  }

  void fill_sinograms(const Node& group) const {
    const Extent from = pattern_extent(source_rows_, output_);
    const Extent to = pattern_extent({}, output_, shape_);
    const Handle source = hdf5::make_space(from);
    const Handle target = hdf5::make_space(to);
    for (const char* name : signals_) {
      const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
      for (std::size_t bin = 0; bin < output_.bins(); ++bin) {
        check_interruption();
        select_bin(source, from, source_rows_.size(), bin);
        select_bin(target, to, 0, bin);
        add_mapping(group, name, source, target, creation);
      }
      label_view(group.dataset(name, H5T_NATIVE_FLOAT, to, creation), name);
    }
  }

  void write_group(const Node& entry, const char* name, bool bins_first,
                   void (MapWriter::*fill)(const Node&) const) const {
    std::vector<std::string> axes = axis_names(output_);
    auto place = bins_first ? axes.end() : axes.begin();
    for (const Counter& motor : motors_) place = axes.insert(place, motor.name) + 1;
    write_with_plot(
        entry, name,
        [&](const Node& group) {
          for (const std::string& axis : axis_names(output_))
            group.link(axis.c_str(), output_.entry_path() + "/data/" + axis);
          for (const Counter& motor : motors_) {
            if (!motor.values.empty()) write_counter(group, motor);
          }
          (this->*fill)(group);
        },
        [&](const Node& group) {
          describe_signal(group, axes, bins_first || output_.axes.size() == 2);
        });
  }

  /// Selects all rows of one bin, whose axes begin at `first_axis`.
  void select_bin(hid_t space, Extent count, std::size_t first_axis, std::size_t bin) const {
    Extent start(count.size(), 0);
    for (std::size_t axis = first_axis + output_.axes.size(); axis-- > first_axis;) {
      start[axis] = bin % count[axis];
      bin /= std::exchange(count[axis], 1);
    }
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr);
  }

  void add_mapping(const Node& group, const char* name, hid_t source, hid_t target,
                   hid_t creation) const {
    hdf5::check(H5Pset_virtual(creation, target, ".", (source_path_ + name).c_str(), source),
                group.failure_prefix());
  }

  void reshape(const Node& group, const char* name, hid_t type, const Extent& from,
               const Extent& to) const {
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    add_mapping(group, name, hdf5::make_space(from), hdf5::make_space(to), creation);
    label_view(group.dataset(name, type, to, creation), name);
  }

  static void label_view(const Node& view, std::string_view name) {
    if (name == "I") label(view, "intensity", "arbitrary units");
  }

  void write_image(const Node& map, const Counter& counter) const {
    std::vector<double> values(product(shape_), std::numeric_limits<double>::quiet_NaN());
    for (std::size_t row = 0; row < counter.values.size(); ++row) {
      if (const std::size_t place = scan_.place_in_map(row); place != ScanRecord::kNoPlace)
        values[place] = counter.values[row];
    }
    const Node image = map.array(counter.name.c_str(), values, shape_);
    if (!counter.units.empty()) image.attribute("units", counter.units);
  }

  const OutputDescription& output_;
  const ScanRecord& scan_;
  Extent shape_;
  /// This group holds the rows in the map's order, and they have that shape there.
  std::string source_path_;
  Extent source_rows_;
  std::vector<Counter> motors_;
  std::vector<const char*> signals_{"I"};
};

}  // namespace

void write_scan_map(const Node& entry, const OutputDescription& output, const ScanRecord& scan) {
  MapWriter(output, scan).write(entry);
}

LoadedMap load_scan_map(const ResultReader& stored, const OutputDescription& output,
                        const ScanRecord& scan) {
  const std::string group = output.entry_path() + "/map";
  LoadedMap map{stored.words(group, "axes"), {}};
  map.axes.resize(scan.shape.size());
  for (const Counter& counter : scan.copied) {
    const auto axis =
        static_cast<std::size_t>(std::ranges::find(map.axes, counter.name) - map.axes.begin());
    const Extent extent = axis < map.axes.size() ? Extent{scan.shape[axis]}
                                                 : Extent(scan.shape.begin(), scan.shape.end());
    map.counters.push_back(stored.load(group + "/" + counter.name, PixelType::float64, extent));
  }
  return map;
}

}  // namespace ringfold
