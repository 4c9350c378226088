#include "bench.hpp"

#include <fmt/format.h>

#include "interruption.hpp"
#include "platform/file.hpp"
#include "platform/interruption.hpp"
#include "progress_display.hpp"
#include "tools/profile/profile.hpp"

namespace ringfold::app {

CLI::App* add_bench(CLI::App& app, BenchCommand& command) {
  CLI::App* parser =
      app.add_subcommand("bench", "Measure a job's stages, threads and energy, and name its limit");
  add_value<double>(*parser, "--seconds", "S", command.seconds,
                    fmt::format("How long to take in all (default: {})", profile::kDefaultSeconds));
  add_value<std::string>(*parser, "--scratch", "DIR", command.scratch,
                         "Where to measure writing, and to simulate (default: TMPDIR or /tmp)");
  add_job_options(*parser, command.job, command.geometry_files);
  // These are about a result, and none is kept.
  for (const char* flag : {"--output", "--output-template", "--resume", "--shard", "--follow",
                           "--idle-timeout", "--dry-run", "--raw", "--no-raw", "--relay"})
    parser->remove_option(parser->get_option(flag));
  parser->get_option("INPUT")->description("As for 'integrate' (default: a simulated stack)");
  parser->get_option("--report")
      ->description("Also write the figures as JSON, for 'ringfold plot'");
  parser->get_option("--overwrite")->description("Changes nothing: --report replaces only reports");
  parser->get_option("--quiet")->description("Do not say what is being measured");
  return parser;
}

int run(const BenchCommand& command) {
  profile::Request request{command.job.options, command.seconds.value_or(profile::kDefaultSeconds),
                           command.scratch};
  distribute(command.geometry_files, request.options);
  catch_interruptions();
  const InterruptionScope scope([] { return caught_signal() != 0; });
  try {
    const profile::Profile measured = profile::measure(request, [&](const std::string& step) {
      check_interruption();
      if (!command.job.quiet) print_line(step + " ...");
    });
    fmt::print("{}", as_text(measured));
    if (const auto& path = request.options.report) write_text_file(*path, as_json(measured));
    return kSuccess;
  } catch (const Interrupted&) {
    print_line("ringfold: interrupted; no file was written");
    return kInterrupted + caught_signal();
  }
}

}  // namespace ringfold::app
