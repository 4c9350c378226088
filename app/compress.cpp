// ringfold compress
#include <fmt/format.h>

#include "commands.hpp"
#include "interruption.hpp"
#include "outcome.hpp"
#include "run/summary.hpp"

namespace ringfold::app {

int run(const CompressCommand& command, const std::string& command_line) {
  ProgressDisplay display;
  const CompressReport report =
      compress(command.options, observer_for(display, command_line, command.quiet));
  display.clear();
  const JobReport& job = report.job;
  if (job.interrupted) {
    print_line(fmt::format("ringfold: interrupted; nothing was written to {}", job.output));
    return kInterrupted + caught_signal();
  }
  const bool whole = job.done == job.frames;
  if (!whole) {
    print_line("ringfold: " +
               describe_losses(job, "they are left unwritten, and frame_status marks them"));
  }
  if (!command.quiet) {
    print_line(fmt::format("{} has {:.1f} MB, for {:.1f} MB of pixels", job.output,
                           static_cast<double>(report.file_bytes) / 1e6,
                           static_cast<double>(report.pixel_bytes) / 1e6));
    print_line(closing_line(job));
  }
  return whole ? kSuccess : kFramesLost;
}

}  // namespace ringfold::app
