// ringfold export
#include <fmt/format.h>

#include "commands.hpp"
#include "interruption.hpp"
#include "platform/text.hpp"
#include "progress_display.hpp"

namespace ringfold::app {

int run(const ExportCommand& command) {
  catch_interruptions();
  const ExportReport report = export_patterns(command.options, [] { return caught_signal() != 0; });
  if (report.interrupted) {
    print_line("ringfold: interrupted; no file was written");
    return kInterrupted + caught_signal();
  }
  for (const std::string& warning : report.warnings) print_line("ringfold: warning: " + warning);
  if (report.lost > 0) {
    print_line(fmt::format("ringfold: {}: left out {} of {}, lost in the integration",
                           command.options.result, report.lost, count_of(report.frames, "frame")));
    for (const std::string& fault : report.faults) print_line("  " + fault);
  }
  if (!command.quiet)
    print_line(fmt::format("{} in {}", count_of(report.files, "file"), report.place));
  return report.lost > 0 ? kFramesLost : kSuccess;
}

}  // namespace ringfold::app
