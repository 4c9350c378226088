#include "run/merge.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "platform/interruption.hpp"
#include "result/nxazint.hpp"
#include "result/output_file.hpp"
#include "result/part_file.hpp"
#include "result/row_writer.hpp"
#include "result/stack_images.hpp"
#include "run/fingerprint.hpp"
#include "run/job_output.hpp"

namespace ringfold {
namespace {

struct Part {
  std::string path;
  PartFacts facts;
  Scan scan;
  std::vector<FrameStatus> status;
  std::vector<RowOrigins> origins;
};

hdf5::Value* find_field(Fields& fields, std::string_view name) {
  const auto field = std::ranges::find(fields, name, &Fields::value_type::first);
  return field == fields.end() ? nullptr : &field->second;
}

/// "0 to 3, 7"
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

class Merger {
 public:
  explicit Merger(const Merge& merge) : merge_(merge) {
    for (const std::string& path : merge.parts) add(path);
    if (parts_.empty()) fail<UsageError>("no part was given");
    const std::size_t count = parts_.begin()->second.facts.shard.count;
    if (parts_.size() < count) {
      fail("{}: needs all {} parts of the job, and these are missing: {}", merge.output, count,
           list_absent(parts_, count));
    }
  }

  [[nodiscard]] const std::set<std::string>& devices() const { return devices_; }

  ScanReport write() {
    ScanReport report;
    report.output = merge_.output;
    std::vector<FrameStatus> status;
    for (const auto& [index, part] : parts_)
      status.insert(status.end(), part.status.begin(), part.status.end());
    count_rows(status, report);
    if (report.done == 0) fail("{}: no frame could be read in any of its parts", merge_.output);

    const ResultDescription whole = describe_whole();
    OutputFile output(merge_.output);
    output.create_partial(merge_.overwrite,
                          [&](const std::string& path) { lay_out_result(path, whole); });
    const ResultLayout layout = locate_arrays(output.working_path(), whole);
    RowWriter writer(output.partial(), whole, layout);
    std::vector<PixelSums> sums;
    for (const auto& [index, part] : parts_) {
      model_.rows = part.status.size();
      const ResultLayout own = locate_arrays(part.path, model_);
      const File file = File::open_input(part.path);
      writer.copy_rows({file, own}, part.status, part.facts.shard.first_row(whole.rows));
      if (own.stack && own.stack->exact_sums && model_.stack_shape)
        add_stack_sums(sums,
                       read_exact_sums(file, *own.stack->exact_sums, model_.stack_shape->pixels()));
    }
    writer.checkpoint();
    if (layout.stack)
      write_stack_images(output.partial(), *layout.stack, sums.empty() ? merge_.stack_sums : sums);
    output.publish(merge_.overwrite);
    report.state = ScanState::done;
    return report;
  }

 private:
  void add(const std::string& path) {
    check_interruption();
    for (const std::string& name : OutputFile::names(merge_.output)) {
      if (identify(name) && identify(name) == identify(path))
        fail("{}: is one of the parts, and cannot be the output", name);
    }
    ResultDescription own = read_part(path);
    Part part{path, own.part.value_or(PartFacts{}), std::exchange(own.scan, {}),
              read_stored_status(path), std::exchange(own.origins, {})};
    if (path.ends_with(".partial") || std::ranges::count(part.status, FrameStatus::pending) > 0)
      fail("{}: is unfinished; run its shard again with --resume", path);
    if (part.status.size() != own.rows) fail("{}: its frame_status has been altered", path);
    if (const auto* device = std::get_if<std::string>(find_field(own.provenance, "device")))
      devices_.insert(*device);
    own.fingerprint = whole_fingerprint(own.fingerprint);
    const Shard shard = part.facts.shard;
    if (!parts_.empty()) check_alike(part, own);
    if (parts_.contains(shard.index))
      fail("{}: is part {}/{}, and so is {}", path, shard.index, shard.count,
           parts_.at(shard.index).path);
    if (parts_.empty() || shard.index == 0) model_ = std::move(own);
    parts_.emplace(shard.index, std::move(part));
  }

  void check_alike(const Part& part, const ResultDescription& own) const {
    const Part& other = parts_.begin()->second;
    std::optional<std::string> changed = difference(model_.fingerprint, own.fingerprint, false);
    if (!changed && part.facts.shard.count != other.facts.shard.count)
      changed = fmt::format("it is one of {} parts, and not of {}", part.facts.shard.count,
                            other.facts.shard.count);
    if (!changed &&
        (part.facts.whole_rows != other.facts.whole_rows || own.stack_shape != model_.stack_shape ||
         part.scan.copied.size() != other.scan.copied.size() ||
         part.origins.size() != other.origins.size() ||
         part.scan.monitor.has_value() != other.scan.monitor.has_value())) {
      changed = "it has other contents";
    }
    if (changed) fail("{}: is not of the same job as {}: {}", part.path, other.path, *changed);
  }

  [[nodiscard]] ResultDescription describe_whole() const {
    ResultDescription whole = model_;
    const Part& first = parts_.begin()->second;
    whole.part.reset();
    whole.rows = first.facts.whole_rows;
    whole.scan = {first.facts.scan_shape, first.facts.zigzag, first.scan.monitor,
                  first.scan.copied};
    whole.origins = first.origins;
    const auto append = [](auto& values, const auto& more) {
      values.insert(values.end(), more.begin(), more.end());
    };
    for (const auto& [index, part] : parts_) {
      if (index == 0) continue;
      if (whole.scan.monitor && part.scan.monitor)
        append(whole.scan.monitor->values, part.scan.monitor->values);
      for (std::size_t i = 0; i < whole.scan.copied.size(); ++i)
        append(whole.scan.copied[i].values, part.scan.copied[i].values);
      for (std::size_t i = 0; i < whole.origins.size(); ++i) {
        append(whole.origins[i].file, part.origins[i].file);
        append(whole.origins[i].frame, part.origins[i].frame);
      }
    }
    if (!whole.stack_shape) whole.stack_shape = merge_.stack_shape;
    if (hdf5::Value* device = find_field(whole.provenance, "device"))
      *device = fmt::format("{}", fmt::join(devices_, "; "));
    for (OutputDescription& output : whole.outputs) {
      std::erase_if(output.parameters, [](const auto& field) { return field.first == "shard"; });
      if (hdf5::Value* name = find_field(output.parameters, "output")) *name = merge_.output;
      const auto* stack_stats = std::get_if<bool>(find_field(output.parameters, "stack_stats"));
      if (stack_stats != nullptr && *stack_stats && !whole.stack_shape)
        fail(
            "{}: lacks its statistics of the stack, which ringfold-mpi keeps in memory; run that "
            "again",
            first.path);
    }
    return whole;
  }

  const Merge& merge_;
  std::map<std::size_t, Part> parts_;
  /// That of the first part, without its counters.
  ResultDescription model_;
  std::set<std::string> devices_;
};

}  // namespace

ScanReport merge_parts(const Merge& merge, const JobObserver& observer) {
  Merger merger(merge);
  std::set<std::string> kinds;
  for (const std::string& device : merger.devices()) kinds.insert(kind_of_device(device));
  if (kinds.size() > 1 && observer.on_warning) {
    observer.on_warning(
        fmt::format("{}: its parts come from devices that round differently, by up to 2e-6: {}",
                    merge.output, fmt::join(kinds, ", ")));
  }
  return merger.write();
}

}  // namespace ringfold
