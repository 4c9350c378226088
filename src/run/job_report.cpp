#include "run/job_report.hpp"

#include <algorithm>

namespace ringfold {

void mark_failed(ScanReport& scan, const Error& error) {
  scan.state = ScanState::failed;
  scan.error = error.what();
}

void add_up_scans(JobReport& report) {
  report.frames = report.done = report.missing = report.damaged = 0;
  for (const ScanReport& scan : report.scans) {
    report.frames += scan.frames;
    report.done += scan.done;
    report.missing += scan.missing;
    report.damaged += scan.damaged;
  }
}

void add_stage_seconds(JobReport& report, const std::map<std::string, double>& stage_seconds) {
  for (const auto& [stage, seconds] : stage_seconds) report.stage_seconds[stage] += seconds;
  const auto longest = std::ranges::max_element(report.stage_seconds, {},
                                                [](const auto& stage) { return stage.second; });
  if (longest != report.stage_seconds.end()) report.limit = longest->first;
}

}  // namespace ringfold
