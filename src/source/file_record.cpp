#include "source/file_record.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <map>
#include <utility>

#include "job/provenance.hpp"
#include "platform/text.hpp"
#include "result/row_factors.hpp"

namespace ringfold {
namespace {

/// Files that only lead to pixels are left out, because an acquisition goes on adding scans to
/// them.
std::string state_of_inputs(const FrameSet& frames) {
  std::string state;
  for (const Input& input : frames.inputs())
    state += input.facts->name.image ? checksum(input.facts->name.image->pixels)
                                     : fmt::format("{} {}\n", full_name(input), input.frames());
  std::map<std::string, std::string> files;
  for (const auto& [path, holds_pixels] : frames.links().files) {
    struct stat status{};
    if (!holds_pixels || ::stat(path.c_str(), &status) != 0) continue;
    files[real_path(path)] =
        fmt::format("{} {}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
  }
  for (const auto& [path, version] : files) state += fmt::format("{} {}\n", path, version);
  return checksum(view_bytes(state));
}

void record_inputs(const FileRows::Part& part, std::size_t geometry,
                   ResultDescription& description) {
  const auto add = [&](Fingerprint::Subject subject, const FrameSet& frames) {
    description.fingerprint.set(
        subject, part.frames.growing() ? Fingerprint::kGrowing : state_of_inputs(frames),
        Fingerprint::of_geometry(geometry));
  };
  add(Fingerprint::Subject::input, part.frames);
  if (part.variances) add(Fingerprint::Subject::variance, *part.variances);
  std::vector<std::string> names;
  names.reserve(part.frames.inputs().size());
  std::vector<std::int64_t> counts;
  for (const Input& input : part.frames.inputs()) {
    names.push_back(full_name(input));
    counts.push_back(static_cast<std::int64_t>(input.frames()));
  }
  description.provenance.emplace_back(field_of_geometry("input_files", geometry), std::move(names));
  description.provenance.emplace_back(field_of_geometry("input_frames", geometry), counts);
}

}  // namespace

std::string real_path(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored).string();
}

ResultDescription describe_files(const FileRows& rows) {
  ResultDescription description = describe_job(rows.settings(), *rows.calibration());
  description.rows = rows.rows();
  description.part = rows.part_facts();
  description.following = rows.parts().front().frames.growing();
  description.scan = rows.scan();
  if (!description.following) description.origins = rows.origins();
  description.provenance.emplace_back("missing_sources",
                                      static_cast<std::int64_t>(rows.missing_sources()));
  for (std::size_t i = 0; i < rows.parts().size(); ++i)
    record_inputs(rows.parts()[i], i, description);

  const ScanRecord& whole = rows.whole_scan();
  Fingerprint& fingerprint = description.fingerprint;
  for (const FactorRule& rule : kFactorRules) {
    const std::optional<Counter>& counter = whole.*rule.counter;
    if (!counter) continue;
    const std::string sum = checksum(view_bytes(counter->values));
    if (rule.counter == &ScanRecord::monitor) {
      fingerprint.set(Fingerprint::Subject::monitor, sum);
    } else {
      fingerprint.set(Fingerprint::Subject::counter, sum,
                      "of the " + replaced(rule.name, "_", " "));
    }
  }
  for (const Counter& counter : whole.copied)
    fingerprint.set(Fingerprint::Subject::counter, checksum(view_bytes(counter.values)),
                    counter.name);
  return description;
}

}  // namespace ringfold
