#include "result/reader.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/types.hpp"
#include "platform/arithmetic.hpp"
#include "platform/limits.hpp"
#include "result/nxazint.hpp"
#include "result/product.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kMostCopiedBytes = std::size_t{16} << 20;

/// Does nothing unless the array lies in the file as it would in memory.
void map_array(hid_t dataset, std::size_t bytes, LoadedArray& array) {
  const haddr_t offset = H5Dget_offset(dataset);
  const std::shared_ptr<const File> file = hdf5::file_of(dataset);
  if (offset == HADDR_UNDEF || offset + bytes > file->size_bytes() ||
      H5Tequal(hdf5::Handle(H5Dget_type(dataset)), hdf5::native_type(array.type)) <= 0) {
    return;
  }
  const std::size_t lead = offset % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* start = ::mmap(nullptr, lead + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                       file->descriptor(), static_cast<off_t>(offset - lead));
  if (start == MAP_FAILED) return;
  array.owner.reset(start, [size = lead + bytes](void* mapping) { ::munmap(mapping, size); });
  array.data = static_cast<std::uint8_t*>(start) + lead;
}

}  // namespace

ResultReader::ResultReader(std::string path)
    : path_(std::move(path)), file_(hdf5::open_input(path_)) {
  const auto format = hdf5::read_count_attribute(file_, "ringfold_format");
  if (!format) fail("{}: is not a result of ringfold", path_);
  if (*format != kResultFormat)
    fail("{}: has result format {}, which this release does not know", path_, *format);
}

Fingerprint ResultReader::fingerprint() const {
  return Fingerprint::parse(value_as<std::string>("/entry/reduction/fingerprint"));
}

std::optional<PartFacts> ResultReader::part() const {
  if (!has("/entry/shard")) return std::nullopt;
  const auto count = [&](const std::string& field) {
    const auto number = static_cast<std::size_t>(value_as<std::int64_t>(field));
    require(number <= limits::kFrames, field);
    return number;
  };
  const auto lengths = value_as<std::vector<std::int64_t>>("/entry/shard/scan_shape");
  PartFacts facts{{count("/entry/shard/index"), count("/entry/shard/count")},
                  count("/entry/shard/whole_rows"),
                  {lengths.begin(), lengths.end()},
                  value_as<bool>("/entry/shard/zigzag")};
  require(facts.shard.index < facts.shard.count && (!facts.zigzag || lengths.size() > 1) &&
              (lengths.empty() || count_frames(facts.scan_shape, path_) == facts.whole_rows ||
               has(kPlacesField) || facts.shard.own_rows(facts.whole_rows) == 0),
          "/entry/shard");
  return facts;
}

std::vector<std::string> ResultReader::input_names() const {
  return hdf5::read_texts(file_, "/entry/reduction/input_files", limits::kFrames);
}

std::size_t ResultReader::missing_sources() const {
  return hdf5::read_count(file_, "/entry/reduction/missing_sources").value_or(0);
}

std::vector<std::string> ResultReader::output_names() const {
  if (has("/entry/shard")) return value_as<std::vector<std::string>>("/entry/shard/outputs");
  std::vector<std::string> names = members("/entry");
  std::erase_if(names, [&](const std::string& name) {
    return words("/entry/" + name, "NX_class") != std::vector<std::string>{"NXsubentry"};
  });
  if (names.empty()) names.emplace_back();
  return names;
}

std::string ResultReader::first_output() const {
  const std::vector<std::string> first = words("/entry", "default");
  return first.empty() || has("/entry/data") ? "" : first.front();
}

std::vector<FrameStatus> ResultReader::status() const {
  const std::string name = first_output();
  const std::string group = name.empty() ? "/entry/data" : "/entry/" + name + "/data";
  const hdf5::Extent rows = extent(group + "/frame_status");
  require(rows.size() == 1 && rows.front() <= limits::kFrames, group + "/frame_status");
  return status_in(group, rows);
}

void ResultReader::check_finished() const {
  if (is_named_partial() || std::ranges::count(status(), FrameStatus::pending) > 0)
    fail("{}: is unfinished; its job completes it with --resume", path_);
}

ResultDescription ResultReader::describe() const {
  ResultDescription description;
  description.part = part();
  description.following = number("/", "ringfold_following").has_value();
  description.wavelength_angstrom =
      hdf5::read_number(file_, "/entry/instrument/monochromator/wavelength")
          .value_or(std::numeric_limits<double>::quiet_NaN());
  for (const Product* product : products()) product->read(*this, description);
  if (const auto& facts = description.part)
    require(facts->shard.own_rows(facts->whole_rows) == description.rows, "/entry/shard");
  return description;
}

ResultDescription ResultReader::describe_with_record() const {
  ResultDescription description = describe();
  description.fingerprint = fingerprint();
  description.provenance =
      fields_in("/entry/reduction", {"program", "version", "date", "reference", "fingerprint"});
  for (OutputDescription& output : description.outputs)
    output.parameters = fields_in(output.entry_path() + "/reduction/input", {});
  const std::string entry = description.outputs.front().entry_path();
  description.solid_angle_applied = value_as<bool>(entry + "/solid_angle_applied");
  description.polarization_applied = value_as<bool>(entry + "/polarization_applied");
  return description;
}

Fields ResultReader::fields_in(const std::string& group,
                               const std::vector<std::string>& left_out) const {
  Fields fields;
  for (const std::string& name : members(group)) {
    const std::string field = fmt::format("{}/{}", group, name);
    const bool is_group = H5Iget_type(hdf5::try_open(file_, field)) == H5I_GROUP;
    if (!is_group && std::ranges::count(left_out, name) == 0)
      fields.emplace_back(name, value(field));
  }
  return fields;
}

bool ResultReader::has(const std::string& object) const {
  return hdf5::try_open(file_, object).valid();
}

std::vector<std::string> ResultReader::members(const std::string& group) const {
  const hdf5::Handle opened = hdf5::try_open(file_, group);
  return opened.valid() ? hdf5::link_names(opened) : std::vector<std::string>();
}

std::vector<std::string> ResultReader::words(const std::string& object, const char* name) const {
  return hdf5::read_text_attribute(hdf5::try_open(file_, object), name);
}

std::optional<double> ResultReader::number(const std::string& object, const char* name) const {
  return hdf5::read_number_attribute(hdf5::try_open(file_, object), name);
}

void ResultReader::require(bool holds, const std::string& object) const {
  if (holds) return;
  fail("{}: is not a whole result of ringfold: in {}, its {} is absent or has been altered", path_,
       hdf5::parent_of(object), hdf5::name_in(object));
}

hdf5::Handle ResultReader::open_array(const std::string& array) const {
  hdf5::Handle dataset = hdf5::try_open(file_, array);
  require(dataset.valid() && H5Iget_type(dataset) == H5I_DATASET, array);
  return dataset;
}

hdf5::Extent ResultReader::extent(const std::string& array) const {
  return hdf5::extent_of(open_array(array));
}

hdf5::Value ResultReader::value(const std::string& field) const {
  const hdf5::Handle present = open_array(field);
  try {
    return hdf5::read_value(file_, field);
  } catch (const Error& error) {
    fail("{}: {}", path_, error.what());
  }
}

LoadedArray ResultReader::load(const std::string& array, PixelType type,
                               const hdf5::Extent& due) const {
  const hdf5::Handle dataset = open_array(array);
  require(hdf5::extent_of(dataset) == due, array);
  LoadedArray loaded{nullptr, type, {due.begin(), due.end()}, nullptr};
  const std::size_t bytes = product(due) * pixel_bytes(type);
  if (bytes > kMostCopiedBytes) map_array(dataset, bytes, loaded);
  if (loaded.owner) return loaded;
  const auto copy = std::make_shared<Bytes>(bytes);
  if (bytes > 0) {
    hdf5::check(
        H5Dread(dataset, hdf5::native_type(type), H5S_ALL, H5S_ALL, H5P_DEFAULT, copy->data()),
        fmt::format("{}: cannot read {}", path_, array));
  }
  loaded.data = copy->data();
  loaded.owner = copy;
  return loaded;
}

std::vector<double> ResultReader::numbers(const std::string& array, const hdf5::Extent& due) const {
  const LoadedArray loaded = load(array, PixelType::float64, due);
  std::vector<double> values(product(due));
  // A mapped array need not be aligned.
  std::copy_n(static_cast<const char*>(loaded.data), values.size() * sizeof(double),
              reinterpret_cast<char*>(values.data()));
  return values;
}

std::vector<FrameStatus> ResultReader::status_in(const std::string& group,
                                                 const hdf5::Extent& due) const {
  const LoadedArray loaded = load(group + "/frame_status", PixelType::uint8, due);
  const std::span status(static_cast<const FrameStatus*>(loaded.data), product(due));
  require(std::ranges::all_of(status, [](FrameStatus own) { return own <= FrameStatus::damaged; }),
          group + "/frame_status");
  return {status.begin(), status.end()};
}

std::vector<double> ResultReader::row(const std::string& array, std::size_t index) const {
  const std::string what = fmt::format("{}: cannot read frame {}", path_, index);
  const hdf5::Handle dataset = open_array(array);
  const hdf5::Handle stored = hdf5::own(H5Dget_space(dataset), what);
  hdf5::Extent count = hdf5::extent_of_space(stored);
  hdf5::Extent start(count.size(), 0);
  start.front() = index;
  count.front() = 1;
  hdf5::check(
      H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, count.data(), nullptr),
      what);
  std::vector<double> values(product(count));
  hdf5::check(H5Dread(dataset, H5T_NATIVE_DOUBLE, hdf5::make_space(count), stored, H5P_DEFAULT,
                      values.data()),
              what);
  return values;
}

std::uint64_t ResultReader::offset_of(const std::string& array, std::size_t due_bytes) const {
  const hdf5::Handle dataset = open_array(array);
  // A shard may have no rows.
  if (due_bytes == 0) return 0;
  const haddr_t offset = H5Dget_offset(dataset);
  require(offset != HADDR_UNDEF && H5Dget_storage_size(dataset) == due_bytes, array);
  return offset;
}

std::shared_ptr<const File> ResultReader::file() const { return hdf5::file_of(file_); }

}  // namespace ringfold
