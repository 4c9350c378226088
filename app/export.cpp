// ringfold export
#include <fmt/format.h>

#include <filesystem>

#include "commands.hpp"
#include "export/export_folder.hpp"
#include "interruption.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "progress_display.hpp"
#include "ringfold/error.hpp"

namespace ringfold::app {
namespace {

struct ExportTotals {
  std::size_t results = 0;
  std::size_t files = 0;
  bool has_losses = false;

  void add(const ExportReport& report) {
    ++results;
    files += report.files.size();
    for (const std::string& warning : report.warnings) print_line("ringfold: warning: " + warning);
    if (report.lost == 0) return;
    has_losses = true;
    print_line(fmt::format("ringfold: {}: left out {} of {}, lost in the integration",
                           report.result, report.lost, count_of(report.frames, "frame")));
    for (const std::string& fault : report.faults) print_line("  " + fault);
  }
};

/// Returns where the files are.
std::string export_all(const ExportOptions& options, ExportTotals& totals) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(options.result, ignored)) {
    const ExportReport report = export_result(open_result(options.result), options);
    totals.add(report);
    return report.place;
  }
  export_folder(options, {[&](const ExportReport& report) { totals.add(report); },
                          [](const std::string& why) { print_line("ringfold: warning: " + why); },
                          [&](const std::string& why) {
                            totals.has_losses = true;
                            print_line("ringfold: " + why);
                          }});
  if (totals.results == 0) throw Error(options.result + ": none of its results was exported");
  return fmt::format("{}, from {}", options.output, count_of(totals.results, "result"));
}

}  // namespace

int run(const ExportCommand& command) {
  check_export_options(command.options);
  catch_interruptions();
  const InterruptionScope scope([] { return caught_signal() != 0; });
  ExportTotals totals;
  try {
    const std::string place = export_all(command.options, totals);
    if (!command.quiet) print_line(fmt::format("{} in {}", count_of(totals.files, "file"), place));
    return totals.has_losses ? kFramesLost : kSuccess;
  } catch (const Interrupted&) {
    print_line(totals.results == 0 ? "ringfold: interrupted; no file was written"
                                   : fmt::format("ringfold: interrupted after {}",
                                                 count_of(totals.results, "whole result")));
    return kInterrupted + caught_signal();
  }
}

}  // namespace ringfold::app
