#include "command_line.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <type_traits>
#include <utility>

#include "base/choice.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "companions.hpp"
#include "export/text_formats.hpp"
#include "options/geometry_files.hpp"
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

using Words = std::vector<std::string>;

template <class T>
constexpr bool kIsPair = !std::is_arithmetic_v<T> && !std::is_same_v<T, std::string>;

/// It takes one word each time, and so leaves an INPUT that follows it alone.
void add_repeatable(CLI::App& app, const Option& option, Words& target, const std::string& help) {
  app.add_option_function<Words>(
         option.flag(), [&target](const Words& words) { target = words; }, help)
      ->type_name(std::string(option.value_name))
      ->allow_extra_args(false);
}

/// Its values arrive as one word: see `join_values`.
template <class T, class Store>
void add_numbers(CLI::App& app, const Option& option, std::size_t fewest, Store store,
                 const std::string& help) {
  const auto parse = [&option, fewest, store](const std::string& text) {
    std::vector<T> numbers;
    for (const std::string_view word : split(text, ' '))
      numbers.push_back(parse_value<T>(option.flag(), std::string(word)));
    if (numbers.size() < fewest || numbers.size() > 2)
      fail<UsageError>("{} takes {}, not '{}'", option.flag(), option.value_name, text);
    store(numbers);
  };
  app.add_option_function<std::string>(option.flag(), parse, help)
      ->type_name(std::string(option.value_name));
}

/// Makes one word of an option's two numbers. CLI11 would take an INPUT for an optional second.
Words join_values(const Words& arguments) {
  const auto takes_two = [](std::string_view flag) {
    return std::ranges::any_of(option_table(), [&](const Option& option) {
      return option.flag() == flag && option.value_name.find(' ') != std::string_view::npos;
    });
  };
  Words words;
  auto next = arguments.begin();
  while (next != arguments.end() && *next != "--") {
    const std::string& word = *next++;
    words.push_back(word);
    const std::size_t sign = word.find('=');
    if (!takes_two(word.substr(0, sign))) continue;
    if (sign == std::string::npos && next != arguments.end()) words.push_back(*next++);
    if (next != arguments.end() && parse_number<double>(*next)) words.back() += " " + *next++;
  }
  words.insert(words.end(), next, arguments.end());
  return words;
}

void add_job_option(CLI::App& app, const Option& option, JobOptions& options,
                    const std::string& help) {
  std::visit(
      [&]<class T>(T JobOptions::* member) {
        T& target = options.*member;
        if constexpr (std::is_same_v<T, bool>) {
          app.add_flag(option.flag(), target, help);
        } else if constexpr (std::is_same_v<T, Words>) {
          add_repeatable(app, option, target, help);
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          add_numbers<double>(
              app, option, 1, [&target](const T& numbers) { target = numbers; }, help);
        } else if constexpr (kIsPair<typename T::value_type>) {
          add_numbers<typename T::value_type::value_type>(
              app, option, 2,
              [&target](const auto& pair) { target = std::array{pair[0], pair[1]}; }, help);
        } else {
          add_value<typename T::value_type>(app, option.flag(), option.value_name, target, help);
        }
      },
      option.member);
}

CLI::App* add_integrate(CLI::App& app, IntegrateCommand& command, GeometryFiles& files) {
  CLI::App* parser = app.add_subcommand("integrate", "Fold each frame into a curve or a cake");
  parser
      ->add_option("INPUT", command.options.inputs,
                   "file, file::/dataset or a glob; several are joined")
      ->type_name("");
  for (const GeometryOption& option : kGeometryOptions) files[option.name] = {};
  const JobOptions defaults = default_options();
  for (const Option& option : option_table()) {
    const auto fallback = option.text_in(defaults);
    const std::string help =
        fallback ? fmt::format("{} (default: {})", option.help, *fallback) : option.help;
    if (files.contains(option.name)) {
      add_repeatable(*parser, option, files[option.name], help);
    } else {
      add_job_option(*parser, option, command.options, help);
    }
  }
  parser->add_flag("--quiet", command.quiet, "Print only warnings and errors");
  return parser;
}

CLI::App* add_export(CLI::App& app, ExportCommand& command) {
  CLI::App* parser = app.add_subcommand("export", "Write a result's patterns as text files");
  ExportOptions& options = command.options;
  parser->add_option("RESULT", options.result, "A file that 'ringfold integrate' wrote")
      ->type_name("")
      ->required();
  add_value<std::string>(*parser, "--format", "FORMAT", options.format,
                         "One of " + list_names(text_formats()))
      ->required();
  add_value<std::string>(*parser, "--output", "DIR", options.folder, "The folder to write in")
      ->required();
  add_value<std::string>(*parser, "--frames", "START:STOP:STEP", options.frames,
                         "Select the result's frames, as a Python slice does");
  add_value<std::string>(*parser, "--name", "NAME", options.name,
                         "One named output (default: all that suit the format)");
  parser->add_flag("--mean", options.mean, "Write the mean of the frames, not a file for each");
  parser->add_flag("--overwrite", options.overwrite, "Replace existing files");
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

int run_command_line(const std::string& own_name, const std::vector<std::string>& arguments) {
  CLI::App app("Azimuthal integration of X-ray detector frames", "ringfold");
  app.set_version_flag("--version", fmt::format("ringfold {}", version()));
  app.require_subcommand(0, 1)->allow_extras();
  IntegrateCommand integrate;
  GeometryFiles geometry_files;
  ExportCommand export_command;
  InspectCommand inspect;
  DevicesCommand devices;
  Simulation simulation;
  const CLI::App* integrate_parser = add_integrate(app, integrate, geometry_files);
  const CLI::App* export_parser = add_export(app, export_command);
  const CLI::App* inspect_parser = add_inspect(app, inspect);
  const CLI::App* devices_parser = add_devices(app, devices);
  const CLI::App* simulate_parser = add_simulate(app, simulation);
  app.footer(describe_companions());
  if (!arguments.empty() && !arguments.front().starts_with('-')) {
    const auto is_named = [&](const CLI::App* own) { return own->get_name() == arguments.front(); };
    if (app.get_subcommands(is_named).empty()) run_companion(own_name, arguments);
  }
  try {
    Words last_first = join_values(arguments);
    std::ranges::reverse(last_first);
    app.parse(last_first);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  refuse_unknown(app);

  if (integrate_parser->parsed()) {
    distribute(geometry_files, integrate.options);
    return run(integrate, "ringfold " + shell_command(arguments));
  }
  if (export_parser->parsed()) return run(export_command);
  if (inspect_parser->parsed()) return run(inspect);
  if (devices_parser->parsed()) return run(devices);
  if (simulate_parser->parsed()) return run(simulation);
  throw UsageError("a command is required: integrate, export, inspect, devices or simulate");
}

}  // namespace ringfold::app
