#include "result/part_file.hpp"

#include <algorithm>

#include "hdf5/stored_value.hpp"
#include "platform/choice.hpp"
#include "platform/limits.hpp"
#include "result/pattern_group.hpp"
#include "result/result_layout.hpp"

namespace ringfold {
namespace {

using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

class PartReader {
 public:
  explicit PartReader(hid_t file) : file_(file) {}

  [[nodiscard]] ResultDescription read() const {
    ResultDescription part;
    const PartFacts& facts = part.part.emplace(read_facts());
    part.rows = facts.shard.end_row(facts.whole_rows) - facts.shard.first_row(facts.whole_rows);
    for (const std::string& name : value<Texts>("/entry/shard/outputs"))
      part.outputs.push_back(read_output(name));
    require(!part.outputs.empty(), "/entry/shard/outputs");
    const std::string entry = part.outputs.front().entry_path();
    if (has(entry + "/monitor"))
      part.scan.monitor = read_counter(entry + "/monitor", "data", part.rows);
    if (has("/entry/scan")) {
      for (const std::string& name : value<Texts>("/entry/shard/counters"))
        part.scan.copied.push_back(read_counter("/entry/scan", name, part.rows));
    }
    if (has("/entry/stack")) {
      const hdf5::Extent extent = hdf5::extent_of(hdf5::try_open(file_, "/entry/stack/sum"));
      require(extent.size() == 2, "/entry/stack/sum");
      part.stack_shape = {extent[0], extent[1]};
      check_frame_shape(*part.stack_shape, "/entry/stack/sum");
    }
    part.wavelength_angstrom = value<double>("/entry/instrument/monochromator/wavelength");
    part.solid_angle_applied = value<bool>(entry + "/solid_angle_applied");
    part.polarization_applied = value<bool>(entry + "/polarization_applied");
    Texts left_out{"program", "version", "date", "reference", "fingerprint", "input"};
    for (std::string name;
         has("/entry/reduction/" + (name = RowOrigins::group_name(part.origins.size())));) {
      part.origins.push_back(read_origins("/entry/reduction/" + name, part.rows));
      left_out.push_back(name);
    }
    part.provenance = read_fields("/entry/reduction", left_out);
    part.fingerprint = value<std::string>("/entry/reduction/fingerprint");
    return part;
  }

 private:
  template <class T>
  [[nodiscard]] T value(const std::string& path) const {
    return hdf5::read_value_as<T>(file_, path);
  }

  [[nodiscard]] bool has(const std::string& path) const {
    return hdf5::try_open(file_, path).valid();
  }

  [[nodiscard]] std::string word(const std::string& path, const char* attribute) const {
    const Texts words = hdf5::read_text_attribute(hdf5::try_open(file_, path), attribute);
    return words.empty() ? "" : words.front();
  }

  static void require(bool holds, const std::string& path) {
    if (!holds) fail("{} has been altered", path);
  }

  [[nodiscard]] std::size_t count(const std::string& path) const {
    const auto number = static_cast<std::size_t>(value<std::int64_t>(path));
    require(number <= limits::kFrames, path);
    return number;
  }

  [[nodiscard]] PartFacts read_facts() const {
    PartFacts facts{{count("/entry/shard/index"), count("/entry/shard/count")},
                    count("/entry/shard/whole_rows"),
                    {},
                    value<bool>("/entry/shard/zigzag")};
    for (const std::int64_t length : value<std::vector<std::int64_t>>("/entry/shard/scan_shape"))
      facts.scan_shape.push_back(static_cast<std::size_t>(length));
    require(facts.shard.index < facts.shard.count &&
                (!facts.zigzag || facts.scan_shape.size() > 1) &&
                (facts.scan_shape.empty() ||
                 count_frames(facts.scan_shape, "its map") == facts.whole_rows),
            "/entry/shard");
    return facts;
  }

  [[nodiscard]] Fields read_fields(const std::string& group, const Texts& left_out) const {
    Fields fields;
    for (const std::string& name : hdf5::link_names(hdf5::try_open(file_, group))) {
      if (std::ranges::count(left_out, name) == 0)
        fields.emplace_back(name, hdf5::read_value(file_, fmt::format("{}/{}", group, name)));
    }
    return fields;
  }

  [[nodiscard]] RowOrigins read_origins(const std::string& group, std::size_t rows) const {
    using Integers = std::vector<std::int64_t>;
    RowOrigins origins{value<Texts>(group + "/files"), value<Texts>(group + "/datasets"),
                       value<Integers>(group + "/file"), value<Integers>(group + "/frame")};
    require(origins.file.size() == rows && origins.frame.size() == rows, group);
    return origins;
  }

  [[nodiscard]] Counter read_counter(const std::string& group, const std::string& name,
                                     std::size_t rows) const {
    const std::string path = group + "/" + name;
    Counter counter{name, word(path, "units"), value<Numbers>(path)};
    require(counter.values.size() == rows, path);
    return counter;
  }

  [[nodiscard]] OutputDescription read_output(const std::string& name) const {
    OutputDescription output;
    output.name = name;
    const std::string data = output.entry_path() + "/data/";
    std::size_t bins = 1;
    for (const std::string& path : {data + "azimuthal_axis", data + "radial_axis"}) {
      if (path.ends_with("azimuthal_axis") && !has(path)) continue;
      output.grid.axes.push_back({choose(kUnits, word(path, "unit"), "its unit"),
                                  value<Numbers>(path + "_edges"), value<Numbers>(path)});
      bins *= output.grid.axes.back().centres.size();
    }
    output.grid.norm = value<Numbers>(data + "norm");
    require(bins > 0 && output.grid.bins() == bins, data + "norm");
    output.grid.has_errors = has(data + "I_errors");
    output.empty = static_cast<float>(
        hdf5::read_number_attribute(hdf5::try_open(file_, data + "I"), "empty").value_or(0));
    output.parameters = read_fields(output.entry_path() + "/reduction/input", {});
    return output;
  }

  hid_t file_;
};

}  // namespace

void write_part_facts(const hdf5::Node& entry, const PartFacts& facts,
                      const ResultDescription& description) {
  const hdf5::Node group = entry.group("shard", "NXcollection");
  group.field("index", static_cast<std::int64_t>(facts.shard.index));
  group.field("count", static_cast<std::int64_t>(facts.shard.count));
  group.field("whole_rows", static_cast<std::int64_t>(facts.whole_rows));
  group.field("first_row", static_cast<std::int64_t>(facts.shard.first_row(facts.whole_rows)));
  group.field("scan_shape",
              std::vector<std::int64_t>(facts.scan_shape.begin(), facts.scan_shape.end()));
  group.field("zigzag", facts.zigzag);
  // HDF5 does not keep their order.
  Texts outputs;
  for (const OutputDescription& output : description.outputs) outputs.push_back(output.name);
  group.field("outputs", outputs);
  Texts counters;
  for (const Counter& counter : description.scan.copied) counters.push_back(counter.name);
  if (!counters.empty()) group.field("counters", counters);
  if (const auto& shape = description.stack_shape) {
    writable_array(group, "stack_sums", H5T_NATIVE_DOUBLE,
                   {shape->rows, shape->columns, kStoredSumsPerPixel});
  }
}

ResultDescription read_part(const std::string& path) {
  const hdf5::Handle file = open_result_file(path);
  if (!hdf5::try_open(file, "/entry/shard").valid())
    fail("{}: is a whole result, and not a part that --shard wrote", path);
  try {
    return PartReader(file).read();
  } catch (const Error& error) {
    fail("{}: {}", path, error.what());
  }
}

}  // namespace ringfold
