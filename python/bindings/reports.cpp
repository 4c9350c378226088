#include "reports.hpp"

#include <nanobind/stl/map.h>

#include <algorithm>

#include "platform/fail.hpp"
#include "run/report_file.hpp"
#include "run/summary.hpp"

namespace ringfold::python {
namespace {

/// Calls `visit` with the name and the member of each plain field.
template <class Report, class Visit>
void for_each_field(Report& report, Visit visit) {
  visit("output", report.output);
  visit("frames", report.frames);
  visit("done", report.done);
  visit("missing", report.missing);
  visit("damaged", report.damaged);
  visit("faults", report.faults);
  if constexpr (requires { report.error; }) {
    visit("input", report.input);
    visit("error", report.error);
  } else {
    visit("interrupted", report.interrupted);
    visit("integrated", report.integrated);
    visit("device", report.device);
    visit("threads", report.threads);
    visit("setup_seconds", report.setup_seconds);
    visit("seconds", report.seconds);
    visit("stage_seconds", report.stage_seconds);
    visit("limit", report.limit);
  }
}

template <class Report>
nb::dict fields_to_dict(const Report& report) {
  nb::dict facts;
  for_each_field(report, [&](const char* name, const auto& value) { facts[name] = value; });
  return facts;
}

/// A field that is absent keeps its default.
template <class Report>
Report fields_of(const nb::dict& facts) {
  Report report;
  for_each_field(report, [&]<class T>(const char* name, T& value) {
    if (facts.contains(name)) value = nb::cast<T>(facts[name]);
  });
  return report;
}

}  // namespace

nb::dict to_dict(const ScanReport& scan) {
  nb::dict facts = fields_to_dict(scan);
  facts["state"] = std::string(name_of(scan.state));
  return facts;
}

nb::dict to_dict(const JobReport& report) {
  nb::dict facts = fields_to_dict(report);
  nb::list scans;
  for (const ScanReport& scan : report.scans) scans.append(to_dict(scan));
  facts["scans"] = scans;
  facts["failed"] = verdict_on(report) == Verdict::failed;
  facts["problems"] = describe_problems(report);
  facts["work"] = describe_work(report);
  facts["interruption"] = describe_interruption(report);
  facts["closing_line"] = closing_line(report);
  return facts;
}

ScanReport scan_report_of(const nb::dict& facts) {
  auto scan = fields_of<ScanReport>(facts);
  const auto state = nb::cast<std::string>(facts["state"]);
  const auto* name = std::ranges::find(kScanStateNames, state);
  if (name == kScanStateNames.end()) fail("a scan cannot be {}", state);
  scan.state = static_cast<ScanState>(name - kScanStateNames.begin());
  return scan;
}

JobReport job_report_of(const nb::dict& facts) {
  auto report = fields_of<JobReport>(facts);
  for (const nb::handle scan : facts["scans"])
    report.scans.push_back(scan_report_of(nb::cast<nb::dict>(scan)));
  return report;
}

}  // namespace ringfold::python
