#include "parsing.hpp"

#include <algorithm>

#include "job/options/option_table.hpp"
#include "platform/nearest_name.hpp"

namespace ringfold::app {
namespace {

using Words = std::vector<std::string>;

template <class T>
constexpr bool kIsPair = !std::is_arithmetic_v<T> && !std::is_same_v<T, std::string>;

/// It takes one word each time, and so leaves an INPUT that follows it alone.
void add_repeatable(CLI::App& app, const Option& option,
                    const std::function<void(const Words&)>& store, const std::string& help) {
  app.add_option_function<Words>(option.flag(), store, help)
      ->type_name(std::string(option.value_name))
      ->allow_extra_args(false);
}

auto storing_in(Words& target) {
  return [&target](const Words& words) { target = words; };
}

/// Its values arrive as one word: see `join_values`.
template <class T, class Store>
void add_numbers(CLI::App& app, const Option& option, JobOptions& options, std::size_t fewest,
                 Store store, const std::string& help) {
  const auto parse = [&option, &options, fewest, store](const std::string& text) {
    if (option.automatic != nullptr && text == kAutomatic) {
      options.*option.automatic = true;
      return;
    }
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
    if (words.back().ends_with(kAutomatic)) continue;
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
          add_repeatable(app, option, storing_in(target), help);
        } else if constexpr (std::is_same_v<T, std::vector<double>>) {
          add_numbers<double>(
              app, option, options, 1, [&target](const T& numbers) { target = numbers; }, help);
        } else if constexpr (kIsPair<typename T::value_type>) {
          add_numbers<typename T::value_type::value_type>(
              app, option, options, 2,
              [&target](const auto& pair) { target = std::array{pair[0], pair[1]}; }, help);
        } else {
          add_value<typename T::value_type>(app, option.flag(), option.value_name, target, help);
        }
      },
      option.member);
}

/// CLI11 leaves a description on one line, and marks a repeatable option as if it took a list.
class HelpFormatter final : public CLI::Formatter {
 public:
  std::string make_option_desc(const CLI::Option* option) const override {
    constexpr std::size_t kWidth = 70;
    std::string text = option->get_description();
    for (std::size_t start = 0; text.size() - start > kWidth;) {
      const std::size_t space = text.rfind(' ', start + kWidth);
      if (space == std::string::npos || space < start) break;
      text[space] = '\n';
      start = space + 1;
    }
    return text;
  }

  std::string make_option_opts(const CLI::Option* option) const override {
    const std::string text = CLI::Formatter::make_option_opts(option);
    return option->nonpositional() ? replaced(text, " ...", "") : text;
  }
};

void refuse_unknown(const CLI::App& app) {
  const std::vector<std::string> unknown = app.remaining(true);
  for (const std::string& word : unknown) {
    if (word == "--") continue;
    if (word.starts_with('-')) {
      const CLI::App* command =
          app.get_subcommands().empty() ? &app : app.get_subcommands().front();
      Words flags;
      for (const CLI::Option* option : command->get_options()) {
        for (const std::string& name : option->get_lnames()) flags.push_back("--" + name);
      }
      // One hyphen for two is the commonest slip.
      const std::string name = word.substr(0, word.find('='));
      fail<UsageError>("the option {} is not supported{}", word,
                       suggestion(name.starts_with("--") ? name : "-" + name, flags));
    }
    fail<UsageError>("{} '{}' is not supported",
                     app.get_subcommands().empty() ? "the command" : "the extra argument", word);
  }
}

}  // namespace

void add_job_options(CLI::App& parser, IntegrateCommand& command, GeometryFiles& files) {
  parser.add_option("INPUT", command.options.inputs, "file, file::/dataset, a glob or a folder")
      ->type_name("");
  for (const GeometryOption& option : kGeometryOptions) files[option.name] = {};
  const JobOptions defaults = default_options();
  for (const Option& option : option_table()) {
    const auto fallback = option.text_in(defaults);
    const std::string help =
        fallback ? fmt::format("{} (default: {})", option.help, *fallback) : option.help;
    if (files.contains(option.name)) {
      add_repeatable(parser, option, storing_in(files[option.name]), help);
    } else if (option.more != nullptr) {
      const auto store = [&](const Words& words) { option.set_values(words, command.options); };
      add_repeatable(parser, option, store, help);
    } else {
      add_job_option(parser, option, command.options, help);
    }
    parser.get_option(option.flag())->group(std::string(option.group));
  }
  parser.add_flag("--quiet", command.quiet, "Print only warnings and errors")
      ->group(std::string(option_table().back().group));
}

std::optional<int> parse(CLI::App& app, const std::vector<std::string>& arguments) {
  const auto formatter = std::make_shared<HelpFormatter>();
  app.formatter(formatter);
  for (CLI::App* command : app.get_subcommands({})) command->formatter(formatter);
  try {
    Words last_first = join_values(arguments);
    std::ranges::reverse(last_first);
    app.parse(last_first);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    // A required option that seems to be absent may only be mistyped.
    if (dynamic_cast<const CLI::RequiredError*>(&error) != nullptr) refuse_unknown(app);
    throw UsageError(error.what());
  }
  refuse_unknown(app);
  return std::nullopt;
}

}  // namespace ringfold::app
