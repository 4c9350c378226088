#include "result/merge.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "platform/arithmetic.hpp"
#include "platform/interruption.hpp"
#include "result/fault_log.hpp"
#include "result/output_file.hpp"
#include "result/products/stack_statistics.hpp"
#include "result/writer.hpp"

namespace ringfold {
namespace {

struct Part {
  std::string path;
  PartFacts facts;
  std::vector<FrameStatus> status;
};

hdf5::Value* find_field(Fields& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &Fields::value_type::first);
  return field == fields.end() ? nullptr : &field->second;
}

/// Returns a list such as "0 to 3, 7".
std::string list_absent(const std::map<std::size_t, Part>& parts, std::size_t count) {
  std::vector<std::string> stretches;
  std::size_t next = 0;
  const auto skip_to = [&](std::size_t present) {
    if (present > next)
      stretches.push_back(present == next + 1 ? std::to_string(next)
                                              : fmt::format("{} to {}", next, present - 1));
    next = present + 1;
  };
  for (const auto& part : parts) skip_to(part.first);
  skip_to(count);
  return fmt::format("{}", fmt::join(stretches, ", "));
}

Part open_part(const std::string& path, const std::string& output) {
  for (const std::string& name : OutputFile::names(output)) {
    if (identify(name) && identify(name) == identify(path))
      fail("{}: is one of the parts, and cannot be the output", name);
  }
  const ResultReader stored(path);
  const std::optional<PartFacts> facts = stored.part();
  if (!facts) fail("{}: is a whole result, and not a part that --shard wrote", path);
  stored.check_finished();
  return {path, *facts, stored.status()};
}

/// Returns the parts by their index, once it is sure that they make up one job.
std::map<std::size_t, Part> open_parts(const Merge& merge) {
  if (merge.parts.empty()) fail<UsageError>("no part was given");
  std::map<std::size_t, Part> parts;
  const Fingerprint job = ResultReader(merge.parts.front()).fingerprint().whole();
  for (const std::string& path : merge.parts) {
    check_interruption();
    Part part = open_part(path, merge.output);
    const Shard shard = part.facts.shard;
    const std::size_t count = parts.empty() ? shard.count : parts.begin()->second.facts.shard.count;
    std::optional<std::string> changed = job.difference(ResultReader(path).fingerprint().whole());
    if (!changed && shard.count != count)
      changed = fmt::format("it is one of {} parts, and not of {}", shard.count, count);
    if (changed) fail("{}: is not of the same job as {}: {}", path, merge.parts.front(), *changed);
    if (parts.contains(shard.index))
      fail("{}: is part {}/{}, and so is {}", path, shard.index, count, parts.at(shard.index).path);
    parts.emplace(shard.index, std::move(part));
  }
  const std::size_t count = parts.begin()->second.facts.shard.count;
  if (parts.size() < count) {
    fail("{}: needs all {} parts of the job, and these are missing: {}", merge.output, count,
         list_absent(parts, count));
  }
  return parts;
}

ResultDescription describe_whole(const std::map<std::size_t, Part>& parts,
                                 const std::string& output,
                                 const std::function<void(const std::string&)>& warn) {
  const Part& first = parts.begin()->second;
  ResultDescription whole;
  std::set<std::string> devices;
  std::set<std::string> device_flags;
  for (const auto& [index, part] : parts) {
    check_interruption();
    ResultDescription own = ResultReader(part.path).describe_with_record();
    if (const auto* device = std::get_if<std::string>(find_field(own.provenance, "device")))
      devices.insert(*device);
    device_flags.insert(own.fingerprint.device());
    const auto append = [&](const Product* product) { return product->append(whole, own); };
    if (index == 0) {
      whole = std::move(own);
    } else if (part.facts.whole_rows != first.facts.whole_rows ||
               !std::ranges::all_of(products(), append)) {
      fail("{}: is not of the same job as {}: it has other contents", part.path, first.path);
    }
  }
  if (device_flags.size() > 1) {
    warn(fmt::format("{}: its parts come from devices that round differently, by up to 2e-6: {}",
                     output, fmt::join(devices, ", ")));
  }
  whole.part.reset();
  whole.rows = first.facts.whole_rows;
  whole.scan.shape = first.facts.scan_shape;
  whole.scan.zigzag = first.facts.zigzag;
  if (whole.scan.places.empty()
          ? !whole.scan.shape.empty() && product(whole.scan.shape) != whole.rows
          : whole.scan.places.size() != whole.rows)
    fail("{}: its map does not fit the rows of the parts", first.path);
  whole.fingerprint = whole.fingerprint.whole();
  if (hdf5::Value* device = find_field(whole.provenance, "device"))
    *device = fmt::format("{}", fmt::join(devices, "; "));
  for (OutputDescription& own : whole.outputs) {
    std::erase_if(own.parameters, [](const auto& field) { return field.first == "shard"; });
    if (hdf5::Value* name = find_field(own.parameters, "output")) *name = output;
  }
  return whole;
}

}  // namespace

ScanReport merge_parts(const Merge& merge, const std::function<void(const std::string&)>& warn,
                       const Totals& totals) {
  const std::map<std::size_t, Part> parts = open_parts(merge);
  ResultDescription whole = describe_whole(parts, merge.output, warn);
  supply_totals(whole, totals, parts.begin()->second.path);
  std::vector<FrameStatus> status;
  for (const auto& [index, part] : parts)
    std::ranges::copy(part.status, std::back_inserter(status));
  ScanReport report;
  count_rows(status, report);
  if (report.done == 0) fail("{}: no frame could be read in any of its parts", merge.output);

  OutputFile output(merge.output);
  std::unique_ptr<ResultWriter> writer;
  output.create_partial(merge.overwrite, [&](const std::string& path, const File& file) {
    writer = ResultWriter::lay_out(path, file, std::move(whole));
  });
  for (const auto& [index, part] : parts)
    writer->copy_rows(ResultReader(part.path), part.status, part.facts.first_row());
  writer->checkpoint();
  writer->finish(totals);
  output.publish(merge.overwrite);
  report.output = merge.output;
  report.state = ScanState::done;
  return report;
}

}  // namespace ringfold
