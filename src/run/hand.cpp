#include "run/hand.hpp"

#include <algorithm>

#include "result/merge.hpp"
#include "run/loop.hpp"
#include "run/parts.hpp"

namespace ringfold {

Report integrate_pieces(Runtime& runtime, const Settings& job, const Hand& hand,
                        double patience_seconds, Observer& observer) {
  Loop loop(runtime, job, observer, patience_seconds);
  for (const Scan& scan : hand.pieces) loop.add(scan);
  for (ScanRun& run : loop.runs()) {
    const bool comes_last = &run == &loop.runs().back();
    loop.take_turn(run, comes_last);
    while (run.source && run.source->outline().wants_turn && loop.keep_going())
      loop.take_turn(run, comes_last);
    if (!comes_last && !loop.keep_going()) break;
  }
  return loop.finish();
}

Report merge_pieces(const std::string& output, std::size_t parts, double patience_seconds,
                    const Totals& totals) {
  Merge merge{{}, output, true};
  for (std::size_t index = 0; index < parts; ++index)
    merge.parts.push_back(part_path(output, {index, parts}));
  const auto are_all_seen = [&] {
    const auto seen = list_parts(output);
    return std::ranges::all_of(merge.parts,
                               [&](const std::string& part) { return seen.contains(part); });
  };
  for (const Stopwatch watch; !are_all_seen() && watch.seconds() < patience_seconds;)
    pause_for_files();
  Report report;
  ScanReport& scan = report.scans.emplace_back();
  const auto warn = [&](const std::string& text) {
    report.notices.push_back({Notice::Kind::warning, text});
  };
  try {
    scan = merge_parts(merge, warn, totals);
  } catch (const Error& error) {
    mark_failed(scan, error.what());
    report.failure = std::current_exception();
  }
  return report;
}

}  // namespace ringfold
