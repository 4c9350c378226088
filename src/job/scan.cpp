#include "job/scan.hpp"

#include "job/past_lives.hpp"

namespace ringfold {

Settings settings_for(Settings job, const Scan& scan) {
  if (!scan.inputs.empty()) job.modules.front().files.inputs = scan.inputs;
  JobOptions& options = job.options;
  options.output = job.output = scan.output;
  for (OutputSettings& output : job.outputs) {
    output.options.output = scan.output;
    if (scan.is_in_folder) output.options.shard.reset();
  }
  // In a folder, --shard has chosen whole scans, and the report is that of all of them.
  if (scan.is_in_folder || scan.is_dealt()) {
    job.shard = scan.shard;
    options.report.reset();
  }
  // A piece may be dealt twice, so it goes on from whatever was saved.
  if (scan.is_dealt()) {
    options.overwrite = scan.shard.has_value();
    options.resume = !scan.leaves_totals;
  }
  if (scan.replaces_result) {
    options.overwrite = true;
    options.resume = false;
  } else if (was_finished_in_past_life(scan.output)) {
    options.resume = true;
  } else if (was_begun_in_past_life(scan.output) && !options.resume) {
    options.overwrite = true;
  }
  return job;
}

ScanReport waiting_report(const Scan& scan) {
  ScanReport report;
  report.input = scan.name;
  report.output = scan.output;
  report.frames = scan.rows;
  return report;
}

}  // namespace ringfold
