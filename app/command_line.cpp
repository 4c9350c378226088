#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <type_traits>

#include "base/choice.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "options/option_table.hpp"
#include "ringfold/version.hpp"
#include "shell.hpp"

namespace ringfold::app {
namespace {

/// CLI11 would read "010" as 8 and "" as 0, and follow the locale.
template <class T>
T parse_value(const std::string& flag, const std::string& text) {
  if constexpr (std::is_same_v<T, std::string>) {
    return text;
  } else {
    if (const std::optional<T> number = parse_number<T>(text)) return *number;
    fail<UsageError>("{} takes a {}, not '{}'", flag,
                     std::is_integral_v<T> ? "whole number" : "number", text);
  }
}

template <class T, class Target>
CLI::Option* add_value(CLI::App& app, const std::string& flag, std::string_view value_name,
                       Target& target, const std::string& help) {
  const auto store = [flag, &target](const std::string& text) {
    target = parse_value<T>(flag, text);
  };
  const std::string names = flag == "--output" ? "-o," + flag : flag;
  return app.add_option_function<std::string>(names, store, help)
      ->type_name(std::string(value_name));
}

CLI::App* add_integrate(CLI::App& app, IntegrateCommand& command) {
  CLI::App* parser = app.add_subcommand("integrate", "Fold each frame into a curve");
  parser
      ->add_option("INPUT", command.options.inputs,
                   "file, file::/dataset or a glob; several are joined")
      ->type_name("");
  const JobOptions defaults = default_options();
  for (const Option& option : option_table()) {
    const auto fallback = option.text_in(defaults);
    const std::string help =
        fallback ? fmt::format("{} (default: {})", option.help, *fallback) : option.help;
    std::visit(
        [&]<class T>(T JobOptions::* member) {
          if constexpr (std::is_same_v<T, bool>) {
            parser->add_flag(option.flag(), command.options.*member, help);
          } else {
            add_value<typename T::value_type>(*parser, option.flag(), option.value_name,
                                              command.options.*member, help);
          }
        },
        option.member);
  }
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
  CLI::App* parser = app.add_subcommand("simulate", "Write a synthetic stack and its PONI file");
  parser->add_option("WORKLOAD", command.workload, "One of " + list_names(kWorkloads))
      ->type_name("")
      ->required();
  add_value<std::size_t>(*parser, "--frames", "N", command.frames, "How many frames")->required();
  add_value<std::string>(*parser, "--output", "DIR", command.folder,
                         "The folder for WORKLOAD.h5 and WORKLOAD.poni")
      ->required();
  add_value<std::size_t>(*parser, "--distinct", "N", command.distinct_frames,
                         "Draw only N frames, and repeat them");
  add_value<std::string>(*parser, "--from", "INPUT", command.recording,
                         "The Eiger 4M frames that 'real' repeats");
  add_value<std::uint64_t>(*parser, "--seed", "N", command.seed, "For the noise (default: 0)");
  parser->add_flag("--overwrite", command.overwrite, "Replace existing files");
  return parser;
}

void refuse_unknown(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(true);
  for (const std::string& word : unknown) {
    if (word == "--") continue;
    if (word.starts_with('-')) fail<UsageError>("the option {} is not supported", word);
    fail<UsageError>("{} '{}' is not supported",
                     app.get_subcommands().empty() ? "the command" : "the extra argument", word);
  }
}

}  // namespace

int run_command_line(const std::vector<std::string>& arguments) {
  CLI::App app("Azimuthal integration of X-ray detector frames", "ringfold");
  app.set_version_flag("--version", fmt::format("ringfold {}", version()));
  app.require_subcommand(0, 1)->allow_extras();
  IntegrateCommand integrate;
  InspectCommand inspect;
  DevicesCommand devices;
  Simulation simulation;
  const CLI::App* integrate_parser = add_integrate(app, integrate);
  const CLI::App* inspect_parser = add_inspect(app, inspect);
  const CLI::App* devices_parser = add_devices(app, devices);
  const CLI::App* simulate_parser = add_simulate(app, simulation);
  try {
    std::vector<std::string> last_first(arguments.rbegin(), arguments.rend());
    app.parse(last_first);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  refuse_unknown(app);

  if (integrate_parser->parsed()) return run(integrate, "ringfold " + shell_command(arguments));
  if (inspect_parser->parsed()) return run(inspect);
  if (devices_parser->parsed()) return run(devices);
  if (simulate_parser->parsed()) return run(simulation);
  throw UsageError("a command is required: integrate, inspect, devices or simulate");
}

}  // namespace ringfold::app
