#include "run/report.hpp"

#include <algorithm>
#include <iterator>

namespace ringfold {
namespace {

/// The faults of a scan's pieces are cut to as many lines as one FaultLog gives.
constexpr std::size_t kMostFaults = 11;

template <class Of>
void add_fields(Of& total, const Of& more) {
  for_each_field<Of>([&](const char* /*name*/, auto member, Joining joining) {
    if (joining != Joining::summed) return;
    auto& sum = total.*member;
    using Field = std::remove_reference_t<decltype(sum)>;
    if constexpr (std::is_same_v<Field, std::size_t>) {
      sum += more.*member;
    } else if constexpr (requires { typename Field::mapped_type; }) {
      for (const auto& [key, value] : more.*member) sum[key] += value;
    } else if constexpr (requires { typename Field::value_type; }) {
      std::ranges::copy(more.*member, std::back_inserter(sum));
    }
  });
  total.faults.resize(std::min(total.faults.size(), kMostFaults));
}

}  // namespace

void add_up(ScanReport& total, const ScanReport& more) { add_fields(total, more); }

void add_up(Report& total, const Report& more) {
  add_fields(total, more);
  const auto longest = std::ranges::max_element(total.stage_seconds, {},
                                                [](const auto& stage) { return stage.second; });
  if (longest != total.stage_seconds.end()) total.limit = longest->first;
}

void count_scans(Report& report) {
  ScanReport all;
  for (const ScanReport& scan : report.scans) add_up(all, scan);
  report.frames = all.frames;
  report.done = all.done;
  report.missing = all.missing;
  report.damaged = all.damaged;
}

void mark_failed(ScanReport& scan, const std::string& error) {
  scan = {scan.input, scan.output, ScanState::failed, error, 0, 0, 0, 0, {}};
}

}  // namespace ringfold
