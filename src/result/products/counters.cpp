// The Product of the monitor and the copied counters, which have a value for each row.
#include <algorithm>

#include "result/product.hpp"
#include "result/products/pattern_group.hpp"

namespace ringfold {
namespace {

void lay_out_counters(const hdf5::Node& entry, const ResultDescription& description) {
  const ScanRecord& scan = description.scan;
  for (const OutputDescription& output : description.outputs) {
    if (!scan.monitor) break;
    write_counter(entry.open(output.entry_path()).group("monitor", "NXmonitor"),
                  {"data", scan.monitor->units, scan.monitor->values});
  }
  if (scan.copied.empty()) return;
  const hdf5::Node group = entry.group("scan", "NXcollection");
  std::vector<std::string> names;
  for (const Counter& counter : scan.copied) {
    write_counter(group, counter);
    names.push_back(counter.name);
  }
  // HDF5 does not keep their order, which decides the motors of the merged map.
  if (description.part) entry.field("shard/counters", names);
}

void read_counters(const ResultReader& stored, ResultDescription& description) {
  const auto read = [&](const std::string& group, const std::string& name) {
    const std::string array = group + "/" + name;
    const std::vector<std::string> units = stored.words(array, "units");
    return Counter{name, units.empty() ? "" : units.front(),
                   stored.numbers(array, {description.rows})};
  };
  const std::string monitor = description.outputs.front().entry_path() + "/monitor";
  if (stored.has(monitor)) description.scan.monitor = read(monitor, "data");
  std::vector<std::string> names = stored.members("/entry/scan");
  if (description.part && !names.empty())
    names = stored.value_as<std::vector<std::string>>("/entry/shard/counters");
  for (const std::string& name : names)
    description.scan.copied.push_back(read("/entry/scan", name));
}

bool append_counters(ResultDescription& whole, const ResultDescription& part) {
  ScanRecord& own = whole.scan;
  const ScanRecord& more = part.scan;
  if (own.monitor.has_value() != more.monitor.has_value() ||
      own.copied.size() != more.copied.size())
    return false;
  if (own.monitor && more.monitor)
    std::ranges::copy(more.monitor->values, std::back_inserter(own.monitor->values));
  for (std::size_t i = 0; i < own.copied.size(); ++i)
    std::ranges::copy(more.copied[i].values, std::back_inserter(own.copied[i].values));
  return true;
}

}  // namespace

const Product counters_product{lay_out_counters, read_counters, append_counters, nullptr};

}  // namespace ringfold
