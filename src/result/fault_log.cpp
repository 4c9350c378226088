#include "result/fault_log.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "platform/fail.hpp"

namespace ringfold {
namespace {

/// Batches arrive out of order, so many more are kept than shown: most will merge.
constexpr std::size_t kStretchesKept = 4096;
constexpr std::size_t kStretchesShown = 10;

std::string span_of(std::string_view noun, std::size_t first, std::size_t last) {
  return first == last ? fmt::format("{} {}", noun, first)
                       : fmt::format("{}s {} to {}", noun, first, last);
}

}  // namespace

void fail_unreadable(const std::vector<std::string>& faults) {
  fail("no frame could be read: {}", fmt::join(faults, "\n  "));
}

void count_rows(std::span<const FrameStatus> status, ScanReport& report) {
  const auto count = [&](FrameStatus kind) {
    return static_cast<std::size_t>(std::ranges::count(status, kind));
  };
  report.frames = status.size();
  report.done = count(FrameStatus::done);
  report.missing = count(FrameStatus::missing);
  report.damaged = count(FrameStatus::damaged);
}

void FaultLog::note(const Frame& frame) {
  ++counts_[frame.status()];
  if (const Fault* fault = frame.fault()) note_fault(frame, *fault);
}

void FaultLog::note_fault(const Frame& frame, const Fault& fault) {
  const auto join_next = [&](auto first) {
    const auto second = std::next(first);
    if (second == stretches_.end()) return;
    Stretch& early = first->second;
    const Stretch& late = second->second;
    if (first->first + early.count != second->first || early.fault.reason != late.fault.reason ||
        early.source != late.source || early.last_index >= late.first_index) {
      return;
    }
    early.count += late.count;
    early.last_index = late.last_index;
    stretches_.erase(second);
  };
  const auto added =
      stretches_
          .emplace(first_row_ + frame.row, Stretch{1, fault, frame.source ? *frame.source : "",
                                                   frame.index_in_source, frame.index_in_source})
          .first;
  join_next(added);
  if (added != stretches_.begin()) join_next(std::prev(added));
  if (stretches_.size() > kStretchesKept) stretches_.erase(std::prev(stretches_.end()));
}

void FaultLog::fill_in(ScanReport& report) const {
  const auto count = [&](FrameStatus status) {
    return counts_.contains(status) ? counts_.at(status) : 0;
  };
  report.done = count(FrameStatus::done);
  report.missing = count(FrameStatus::missing);
  report.damaged = count(FrameStatus::damaged);
  std::size_t unlisted = report.missing + report.damaged;
  for (const auto& [row, stretch] : stretches_) {
    if (report.faults.size() == kStretchesShown) break;
    const bool renumbered =
        row != stretch.first_index || row + stretch.count - 1 != stretch.last_index;
    report.faults.push_back(fmt::format(
        "{}, {}{}: {}: {}", stretch.source,
        span_of("frame", stretch.first_index, stretch.last_index),
        renumbered ? " (" + span_of("row", row, row + stretch.count - 1) + " of the result)" : "",
        stretch.fault.status == FrameStatus::missing ? "missing" : "damaged",
        stretch.fault.reason));
    unlisted -= stretch.count;
  }
  if (unlisted > 0)
    report.faults.push_back(fmt::format("and {} more; see the result's frame_status", unlisted));
}

}  // namespace ringfold
