#include "run/summary.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "platform/file.hpp"
#include "platform/text.hpp"
#include "run/parts.hpp"

namespace ringfold {
namespace {

/// The report file has them all.
constexpr std::size_t kMostScansShown = 50;

std::size_t count_in_state(const JobReport& report, ScanState state) {
  return static_cast<std::size_t>(std::ranges::count(report.scans, state, &ScanReport::state));
}

std::string indented(std::string_view text) {
  return fmt::format("  {}", fmt::join(split(text, '\n'), "\n  "));
}

std::string describe_work(const JobReport& report) {
  std::string text;
  std::size_t scans = 0;
  std::size_t frames = 0;
  for (const ScanReport& scan : report.scans) {
    if (scan.state == ScanState::failed) {
      text += fmt::format("{} -> {}: would fail\n", scan.input, scan.output);
      continue;
    }
    const bool finished = scan.state == ScanState::done_earlier;
    text += fmt::format(
        "{} -> {}: {}{}\n", scan.input, scan.output, count_of(scan.frames, "frame"),
        finished ? ", done already" : (scan.done > 0 ? fmt::format(", {} done", scan.done) : ""));
    scans += finished ? 0 : 1;
    frames += finished ? 0 : scan.frames - scan.done;
  }
  return text +
         fmt::format("{} to do, with {}", count_of(scans, "scan"), count_of(frames, "frame"));
}

std::string describe_interruption(const JobReport& report) {
  if (report.frames == 0) return "interrupted before the first frame";
  const std::size_t finished =
      count_in_state(report, ScanState::done) + count_in_state(report, ScanState::done_earlier);
  const std::string place =
      report.scans.empty()
          ? fmt::format("in {}.{}", report.output,
                        identify(parts_folder(report.output)) ? "parts" : "partial")
          : fmt::format("and {} of {} done", finished, count_of(report.scans.size(), "scan"));
  return fmt::format("interrupted with {} of {} {}; --resume goes on from there", report.done,
                     count_of(report.frames, "frame"), place);
}

}  // namespace

std::string format_rate(double frames_per_second) {
  return frames_per_second >= 100 ? fmt::format("{:.0f}", frames_per_second)
                                  : fmt::format("{:.3g}", frames_per_second);
}

template <class Counts>
std::string describe_losses(const Counts& counts, std::string_view in_their_place) {
  std::string text = fmt::format("{} of {} could not be read ({} missing, {} damaged); {}",
                                 counts.missing + counts.damaged, count_of(counts.frames, "frame"),
                                 counts.missing, counts.damaged, in_their_place);
  for (const std::string& fault : counts.faults) text += "\n  " + fault;
  return text;
}

template std::string describe_losses(const ScanReport&, std::string_view);
template std::string describe_losses(const JobReport&, std::string_view);

std::string describe_problems(const JobReport& report) {
  if (report.scans.empty())
    return report.missing + report.damaged > 0 ? describe_losses(report) : "";
  std::vector<std::string> lines;
  for (const ScanReport& scan : report.scans) {
    if (scan.state == ScanState::failed) lines.push_back(indented(scan.output + ": " + scan.error));
  }
  const std::size_t failed = lines.size();
  for (const ScanReport& scan : report.scans) {
    if (scan.state != ScanState::failed && scan.missing + scan.damaged > 0)
      lines.push_back(indented(scan.output + ": " + describe_losses(scan)));
  }
  if (lines.empty()) return "";
  const std::size_t troubled = lines.size();
  if (troubled > kMostScansShown) {
    lines.resize(kMostScansShown);
    lines.push_back(
        fmt::format("  and {} more; --report lists them all", troubled - kMostScansShown));
  }
  return fmt::format("of {}, {} failed and {} lost frames\n{}",
                     count_of(report.scans.size(), "scan"), failed, troubled - failed,
                     fmt::join(lines, "\n"));
}

std::string closing_line(const JobReport& report) {
  const std::size_t earlier = count_in_state(report, ScanState::done_earlier);
  if (report.threads == 0 && report.integrated == 0 && earlier == report.scans.size())
    return fmt::format("{} is already complete", report.output);
  std::string scans;
  if (!report.scans.empty()) {
    scans = " of " + count_of(count_in_state(report, ScanState::done), "scan");
    if (earlier > 0) scans += fmt::format(" ({} done earlier)", earlier);
  }
  std::string frames = count_of(report.integrated, "frame") + scans;
  if (report.limit.empty()) return frames;
  // A job that waits for its frames counts its set-up as work, and leaves out the waits.
  const std::string set_up = report.setup_seconds > 0
                                 ? fmt::format("after {:.2f} s of set-up", report.setup_seconds)
                                 : "of work";
  return fmt::format("{} in {:.2f} s {}: {} frames/s on {} with {}, limited by {}", frames,
                     report.seconds, set_up, format_rate(report.frames_per_second()), report.device,
                     count_of(report.threads, "thread"), report.limit);
}

Outcome outcome_of(const JobReport& report, bool dry_run, bool quiet) {
  Outcome outcome;
  const std::string problems = describe_problems(report);
  if (dry_run && !report.interrupted) outcome.listing = describe_work(report) + "\n";
  // A resume tries lost frames again, but a failed scan needs the user.
  if (!problems.empty() && (!report.interrupted || !report.scans.empty()))
    outcome.messages.push_back("ringfold: " + problems);
  const std::size_t failed = count_in_state(report, ScanState::failed);
  if (report.interrupted) {
    outcome.messages.push_back("ringfold: " + describe_interruption(report));
    outcome.exit_code = kInterrupted;
  } else if (failed > 0 && failed == report.scans.size()) {
    outcome.exit_code = kFailure;
  } else {
    if (!quiet && !dry_run) outcome.messages.push_back(closing_line(report));
    outcome.exit_code = problems.empty() ? kSuccess : kFramesLost;
  }
  return outcome;
}

}  // namespace ringfold
