// ringfold integrate
#include "ringfold/integrate.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "commands.hpp"
#include "interruption.hpp"
#include "progress_display.hpp"

namespace ringfold::app {
namespace {

void print_losses(const JobReport& report) {
  print_line(fmt::format(
      "ringfold: {} of {} could not be read ({} missing, {} damaged); their rows hold NaN",
      report.missing + report.damaged, count_of(report.frames, "frame"), report.missing,
      report.damaged));
  for (const std::string& fault : report.faults) print_line("  " + fault);
}

std::string closing_line(const JobReport& report) {
  if (report.threads == 0) return fmt::format("{} is already complete", report.output);
  return fmt::format(
      "{} in {:.2f} s after {:.2f} s of set-up: {} frames/s on {} with {}, limited by {}",
      count_of(report.integrated, "frame"), report.seconds, report.setup_seconds,
      format_rate(report.frames_per_second()), report.device, count_of(report.threads, "thread"),
      report.limit);
}

}  // namespace

int run(const IntegrateCommand& command, const std::string& command_line) {
  catch_interruptions();
  ProgressDisplay display;
  JobObserver observer;
  observer.command = command_line;
  observer.should_stop = [] { return caught_signal() != 0; };
  observer.on_warning = [&](const std::string& warning) {
    display.clear();
    print_line("ringfold: warning: " + warning);
  };
  if (!command.quiet)
    observer.on_progress = [&](const Progress& progress) { display.update(progress); };

  const JobReport report = integrate(command.options, observer);
  display.clear();
  if (report.interrupted) {
    print_line(fmt::format(
        "ringfold: interrupted with {} of {} in {}.partial; --resume goes on from there",
        report.done, count_of(report.frames, "frame"), report.output));
    return kInterrupted + caught_signal();
  }
  const bool complete = report.done == report.frames;
  if (!complete) print_losses(report);
  if (!command.quiet) print_line(closing_line(report));
  return complete ? kSuccess : kFramesLost;
}

}  // namespace ringfold::app
