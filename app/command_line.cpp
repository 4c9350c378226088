#include "command_line.hpp"

#include <algorithm>

#include "bench.hpp"
#include "commands.hpp"
#include "companions.hpp"
#include "examples.hpp"
#include "job/options/expanded_globs.hpp"
#include "job/options/option_table.hpp"
#include "parsing.hpp"
#include "ringfold/version.hpp"
#include "shell.hpp"

namespace ringfold::app {
namespace {

CLI::App* add_merge(CLI::App& app, MergeCommand& command) {
  CLI::App* parser = app.add_subcommand("merge", "Join the parts that 'integrate --shard' wrote");
  parser->add_option("PART", command.parts, "Files or globs, in any order")
      ->type_name("")
      ->required();
  add_value<std::string>(*parser, "--output", "FILE", command.output, "The result to write")
      ->required();
  parser->add_flag("--overwrite", command.overwrite, "Replace an earlier result");
  parser->add_flag("--quiet", command.quiet, "Print only warnings and errors");
  return parser;
}

CLI::App* add_export(CLI::App& app, ExportCommand& command) {
  CLI::App* parser =
      app.add_subcommand("export", "Write patterns in the formats of other programs");
  ExportOptions& options = command.options;
  parser
      ->add_option("RESULT", options.result,
                   "A file that 'ringfold integrate' wrote, or a folder of them")
      ->type_name("")
      ->required();
  add_value<std::string>(*parser, "--format", "FORMAT", options.format,
                         "One of " + list_export_formats() + " (default: the suffix of -o)");
  add_value<std::string>(*parser, "--output", "DIR", options.output,
                         "The folder to write in, or a file such as NAME.xye")
      ->required();
  add_value<std::string>(*parser, "--unit", "UNIT", options.unit,
                         "Convert the axis to this unit of 2theta, q, d or r");
  add_value<std::string>(*parser, "--frames", "LIST", options.frames,
                         "Select the result's frames by numbers and slices, as in 0,5,10:20");
  add_value<std::string>(*parser, "--name", "NAME", options.name,
                         "One named output (default: all that suit the format)");
  parser->add_flag("--mean", options.mean, "Write the mean of the frames, not a file for each");
  parser->add_flag("--overwrite", options.overwrite, "Replace patterns that ringfold wrote");
  parser->add_flag("--quiet", command.quiet, "Print only warnings and errors");
  return parser;
}

CLI::App* add_compress(CLI::App& app, CompressCommand& command) {
  CLI::App* parser = app.add_subcommand("compress", "Repack frames as bitshuffle-LZ4 HDF5");
  CompressOptions& options = command.options;
  parser->add_option("INPUT", options.inputs, "file, file::/dataset, a glob or a folder")
      ->type_name("")
      ->required();
  add_value<std::string>(*parser, "--output", "FILE", options.output, "The HDF5 file to write")
      ->required();
  add_value<std::string>(*parser, "--frames", "LIST", options.frames,
                         "Select frames by numbers and slices, as in 0,5,10:20");
  add_value<std::size_t>(*parser, "--channel", "K", options.channel,
                         "The threshold channel, from 0");
  parser->add_flag("--no-series-gaps", options.no_series_gaps, find_option("no_series_gaps")->help);
  add_value<std::string>(*parser, "--device", "D", options.device,
                         "auto, cpu, cuda or cuda:NUMBER (default: auto)");
  add_value<int>(*parser, "--threads", "N", options.threads, "Worker threads (default: all)");
  add_value<std::string>(*parser, "--report", "FILE", options.report,
                         "Write counts, sizes, the rate and stage times as JSON");
  parser->add_flag("--overwrite", options.overwrite, "Replace a file that this command wrote");
  parser->add_flag("--quiet", command.quiet, "Print only warnings and errors");
  return parser;
}

CLI::App* add_inspect(CLI::App& app, InspectCommand& command) {
  CLI::App* parser = app.add_subcommand("inspect", "Describe an input, and how it will be read");
  parser->add_option("INPUT", command.input, "file, file::/dataset or a glob")
      ->type_name("")
      ->required();
  add_value<std::size_t>(*parser, "--channel", "K", command.channel,
                         "The threshold channel, from 0");
  parser->add_flag("--json", command.json, "Print JSON");
  return parser;
}

CLI::App* add_devices(CLI::App& app, DevicesCommand& command) {
  CLI::App* parser =
      app.add_subcommand("devices", "List the processors, instruction sets and GPUs");
  parser->add_flag("--json", command.json, "Print JSON");
  return parser;
}

CLI::App* add_simulate(CLI::App& app, Simulation& command) {
  CLI::App* parser = app.add_subcommand(
      "simulate", "Write a tutorial's experiment, or a stack to measure speed on");
  parser->add_option("WORKLOAD", command.workload, "One of " + list_simulations())
      ->type_name("")
      ->required();
  add_value<std::size_t>(*parser, "--frames", "N", command.frames,
                         "How many frames; the first three have their own");
  add_value<std::string>(*parser, "--output", "DIR", command.folder,
                         "The folder for WORKLOAD.h5 and WORKLOAD.poni")
      ->required();
  add_value<std::size_t>(*parser, "--distinct", "N", command.distinct_frames,
                         "Draw only N frames, and repeat them");
  add_value<std::string>(*parser, "--from", "INPUT", command.recording,
                         "The Eiger 4M frames that 'real' repeats");
  add_value<std::uint64_t>(*parser, "--seed", "N", command.seed, "For the noise (default: 0)");
  parser->add_flag("--overwrite", command.overwrite, "Replace an earlier simulation");
  Serving& serving = command.serving;
  add_value<int>(*parser, "--serve", "PORT", serving.port,
                 "Then send the frames as a DECTRIS stream on loopback; 0 takes any free port");
  parser->add_flag("--legacy", serving.is_legacy, "Send version 1 of the stream");
  add_value<double>(*parser, "--rate", "N", serving.frames_per_second,
                    "Frames to send a second (default: as many as are taken)");
  add_value<std::size_t>(*parser, "--series", "N", serving.series, "Series to send (default: 1)");
  return parser;
}

}  // namespace

int run_command_line(const std::string& own_name, const std::vector<std::string>& arguments) {
  CLI::App app("Azimuthal integration of X-ray detector frames", "ringfold");
  app.set_version_flag("--version", fmt::format("ringfold {}", version()));
  app.require_subcommand(0, 1)->allow_extras();
  IntegrateCommand integrate;
  GeometryFiles geometry_files;
  ExportCommand export_command;
  CompressCommand compress_command;
  InspectCommand inspect;
  DevicesCommand devices;
  Simulation simulation;
  MergeCommand merge;
  BenchCommand bench;
  CLI::App* integrate_parser =
      app.add_subcommand("integrate", "Fold each frame into a curve or a cake");
  add_job_options(*integrate_parser, integrate, geometry_files);
  const CLI::App* merge_parser = add_merge(app, merge);
  const CLI::App* export_parser = add_export(app, export_command);
  const CLI::App* compress_parser = add_compress(app, compress_command);
  const CLI::App* inspect_parser = add_inspect(app, inspect);
  const CLI::App* devices_parser = add_devices(app, devices);
  const CLI::App* simulate_parser = add_simulate(app, simulation);
  const CLI::App* bench_parser = add_bench(app, bench);
  app.footer(describe_companions() + "\n\n" + examples_of("ringfold"));
  for (CLI::App* command : app.get_subcommands({}))
    command->footer(examples_of(command->get_name()));
  if (!arguments.empty() && !arguments.front().starts_with('-')) {
    std::vector<std::string> names;
    for (const CLI::App* command : app.get_subcommands({})) names.push_back(command->get_name());
    if (std::ranges::count(names, arguments.front()) == 0)
      run_companion(own_name, arguments, names);
  }
  if (const auto code = parse(app, arguments)) return *code;

  if (integrate_parser->parsed()) {
    check_expanded_globs(arguments, integrate.options.inputs);
    distribute(geometry_files, integrate.options);
    return run(integrate, "ringfold " + shell_command(arguments));
  }
  if (merge_parser->parsed()) return run(merge);
  if (export_parser->parsed()) return run(export_command);
  if (compress_parser->parsed())
    return run(compress_command, "ringfold " + shell_command(arguments));
  if (inspect_parser->parsed()) return run(inspect);
  if (devices_parser->parsed()) return run(devices);
  if (simulate_parser->parsed()) return run(simulation);
  if (bench_parser->parsed()) {
    check_expanded_globs(arguments, bench.job.options.inputs);
    return run(bench);
  }
  throw UsageError(
      "a command is required: integrate, merge, export, compress, inspect, devices, simulate or "
      "bench");
}

}  // namespace ringfold::app
