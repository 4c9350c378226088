#include "tools/stack_writer.hpp"

#include <array>
#include <cmath>

#include "hdf5/image_chunks.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/types.hpp"
#include "input/frame.hpp"
#include "result/products/pattern_group.hpp"

namespace ringfold {
StackWriter::StackWriter(const std::string& path, std::vector<std::size_t> scan_shape, Shape shape,
                         PixelType type)
    : scan_shape_(std::move(scan_shape)), shape_(shape), file_(hdf5::Node::create_file(path)) {
  std::vector<hsize_t> extent(scan_shape_.begin(), scan_shape_.end());
  extent.insert(extent.end(), {shape.rows, shape.columns});
  const hdf5::Handle creation =
      hdf5::image_chunks(scan_shape_.size(), shape, {hdf5::bitshuffle_filter(pixel_bytes(type))});
  hdf5::check(H5Pset_fill_value(creation, hdf5::native_type(type), unmeasured_pixel(type).data()),
              file_.failure_prefix());

  file_.attribute("default", "entry");
  const hdf5::Node entry = file_.group("entry", "NXentry");
  entry.attribute("default", "data");
  const hdf5::Node data = entry.group("data", "NXdata");
  data.attribute("signal", "data");
  data.dataset("data", hdf5::native_type(type), extent, creation)
      .attribute("interpretation", "image");
  dataset_ = hdf5::own(H5Dopen2(data.id(), "data", H5P_DEFAULT), file_.failure_prefix());
}

std::vector<hsize_t> StackWriter::origin_of(std::size_t frame) const {
  std::vector<hsize_t> origin(scan_shape_.size() + 2, 0);
  for (std::size_t axis = scan_shape_.size(); axis-- > 0; frame /= scan_shape_[axis])
    origin[axis] = frame % scan_shape_[axis];
  return origin;
}

void StackWriter::write_chunk(std::size_t frame, ByteView chunk) {
  hdf5::check(
      H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, origin_of(frame).data(), chunk.size(), chunk.data()),
      file_.failure_prefix());
}

void StackWriter::copy_chunk(std::size_t from_frame, std::size_t to_frame) {
  const std::vector<hsize_t> origin = origin_of(from_frame);
  hsize_t size_bytes = 0;
  hdf5::check(H5Dget_chunk_storage_size(dataset_, origin.data(), &size_bytes),
              file_.failure_prefix());
  copied_.resize(size_bytes);
  std::uint32_t skipped_filters = 0;
  hdf5::check(hdf5::read_stored_chunk(dataset_, origin, skipped_filters, copied_),
              file_.failure_prefix());
  write_chunk(to_frame, copied_);
}

void StackWriter::write_detector(ByteView mask, const ValueLimits& limits) {
  if (mask.empty() && limits == ValueLimits{}) return;
  const hdf5::Node detector =
      file_.group("entry/instrument", "NXinstrument").group("detector", "NXdetector");
  if (std::isfinite(limits.lowest)) detector.field("underload_value", limits.lowest);
  if (std::isfinite(limits.highest)) detector.field("saturation_value", limits.highest);
  if (!mask.empty()) hdf5::write_pixel_masks(detector, {&mask, 1}, shape_, false);
}

void StackWriter::write_sensor(const Sensor& sensor) {
  const hdf5::Node detector = file_.open("entry/instrument/detector");
  detector.field("sensor_material", sensor.material);
  detector.field("sensor_thickness", sensor.thickness_m.value_or(0)).attribute("units", "m");
}

void StackWriter::write_counters(const std::vector<Counter>& counters) {
  const hdf5::Node group = file_.group("entry/measurement", "NXcollection");
  for (const Counter& counter : counters) write_counter(group, counter);
}

void StackWriter::write_frame_status(ByteView status) {
  // In the scan's shape, it could pass for a second stack of images.
  const std::array<hsize_t, 1> extent{status.size()};
  const hdf5::Node dataset =
      file_.dataset("entry/data/frame_status", H5T_NATIVE_UINT8, extent, H5P_DEFAULT);
  hdf5::check(
      H5Dwrite(dataset.id(), H5T_NATIVE_UINT8, H5S_ALL, H5S_ALL, H5P_DEFAULT, status.data()),
      file_.failure_prefix());
  // Closing it would write a small array too, but could not report a full disk.
  hdf5::check(H5Dflush(dataset.id()), file_.failure_prefix());
}

void StackWriter::write_process(const char* name, const Record& record) {
  const hdf5::Node process = file_.group(fmt::format("entry/{}", name).c_str(), "NXprocess");
  for (const auto& [field, value] : record) process.field(field, value);
}

void StackWriter::close() {
  dataset_ = {};
  file_.close_file();
}

}  // namespace ringfold
