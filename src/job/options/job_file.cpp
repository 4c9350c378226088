#include "job/options/job_file.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "input/stream_address.hpp"
#include "job/options/option_table.hpp"
#include "job/options/relative_path.hpp"
#include "platform/choice.hpp"
#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

using Names = std::vector<std::string>;

constexpr std::int64_t kNewestJobFileVersion = 1;
constexpr std::string_view kVersionKey = "ringfold_job";
/// An output may not take these names, since a result's entry has such groups and fields.
constexpr std::array<std::string_view, 9> kReservedNames{
    "data", "map", "sinogram", "stack", "reduction", "instrument", "monitor", "definition", "scan"};
/// NeXus allows no longer names.
constexpr std::size_t kLongestName = 63;

/// Text that was pasted from a web page has no-break spaces, which TOML allows only within quotes.
/// The parser gets white space in their place that no valid value holds, and values get them back.
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kNoBreakStandIn = "\t \t";

/// Holds a key of the job file with its value.
struct Item {
  /// Any hyphens in it have become underscores.
  std::string key;
  std::string written_key;
  const toml::node* value;
  toml::source_position position;
};

class JobFileReader {
 public:
  explicit JobFileReader(const std::string& path) : path_(path) {}

  JobFile read() {
    JobFile job;
    job.text = decode_text(read_text_file(path_, "a job file"));
    const toml::table root = parse(job.text);
    const std::vector<Item> items = settings_of(root);
    // A later version explains its unknown keys, so it is looked at first.
    if (const auto version = std::ranges::find(items, kVersionKey, &Item::key);
        version != items.end())
      check_version(*version);
    for (const Item& item : items) read_top(item, job);
    for (const Item& item : items) {
      if (!job.top.options.geometries.empty() && (item.key == "inputs" || item.key == "poni"))
        refuse(item, "does not go with [[geometries]], each of which has its own");
    }
    return job;
  }

 private:
  [[nodiscard]] std::string place(std::size_t line) const {
    return fmt::format("{}, line {}", path_, line);
  }

  [[noreturn]] void refuse(const Item& item, std::string_view cause) const {
    fail<UsageError>("{}: {} {}", place(item.position.line), excerpt(item.written_key), cause);
  }

  [[nodiscard]] toml::table parse(const std::string& text) const {
    if (text.find('\0') != std::string::npos)
      fail<UsageError>("{}: is binary data, not a job file", path_);
    const std::vector<std::string_view> lines = split_lines(text);
    std::string normal;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      // toml++ recurses once for each part of a dotted key.
      constexpr std::ptrdiff_t kMostDots = 1000;
      for (const std::string_view part : split(lines[index], ',')) {
        if (std::ranges::count(part, '.') > kMostDots)
          fail<UsageError>("{}: is nested too deeply", place(index + 1));
      }
      normal.append(replaced(lines[index], kNoBreakSpace, kNoBreakStandIn)).push_back('\n');
    }
    try {
      return toml::parse(normal);
    } catch (const toml::parse_error& error) {
      const std::size_t line = error.source().begin.line;
      const std::string_view written = line - 1 < lines.size() ? trim(lines[line - 1]) : "";
      fail<UsageError>("{}: '{}' is not TOML: {}{}", place(line), excerpt(written),
                       error.description(), hint(written));
    }
  }

  static std::string_view hint(std::string_view line) {
    const std::string_view value = trim(line.substr(std::min(line.find('='), line.size())));
    if (value.find('\\') != std::string_view::npos)
      return "; write a path with / or in single quotes";
    if (value.find("“") != std::string_view::npos || value.find("‘") != std::string_view::npos)
      return "; use straight quotes";
    const std::string_view rest = value.empty() ? value : trim(value.substr(1));
    if (rest.empty() || rest.find_first_of("\"'[{") != std::string_view::npos) return "";
    return "; text needs quotes, several values need [ ], and a number a decimal point";
  }

  /// Returns the items in the order of the file.
  static std::vector<Item> items_of(const toml::table& table) {
    std::vector<Item> items;
    for (const auto& [key, value] : table) {
      Item& item = items.emplace_back(
          Item{std::string(key.str()), std::string(key.str()), &value, key.source().begin});
      std::ranges::replace(item.key, '-', '_');
    }
    std::ranges::sort(items, {}, [](const Item& item) {
      return std::pair(item.position.line, item.position.column);
    });
    return items;
  }

  [[nodiscard]] std::vector<Item> settings_of(const toml::table& table) const {
    std::vector<Item> items = items_of(table);
    std::map<std::string_view, std::size_t> lines;
    for (const Item& item : items) {
      const auto [first, is_new] = lines.emplace(item.key, item.position.line);
      if (!is_new) refuse(item, fmt::format("is set in line {} already", first->second));
    }
    return items;
  }

  void check_version(const Item& item) const {
    const int version = scalar<int>(item, *item.value);
    if (version < 1 || version > kNewestJobFileVersion)
      refuse(item, fmt::format("is {}, but this release of ringfold reads version {}", version,
                               kNewestJobFileVersion));
  }

  template <class T>
  [[nodiscard]] T scalar(const Item& item, const toml::node& node) const {
    const std::string_view unquote = node.is_string() ? ", without quotes" : "";
    if constexpr (std::is_same_v<T, bool>) {
      if (const auto* value = node.as_boolean()) return value->get();
      refuse(item, fmt::format("must be true or false{}", unquote));
    } else if constexpr (std::is_same_v<T, int>) {
      const auto* value = node.as_integer();
      if (value == nullptr) refuse(item, fmt::format("takes whole numbers{}", unquote));
      if (!std::in_range<int>(value->get()))
        refuse(item, fmt::format("is {}, which is out of range", value->get()));
      return static_cast<int>(value->get());
    } else if constexpr (std::is_same_v<T, double>) {
      if (const auto* value = node.as_floating_point()) return value->get();
      if (const auto* value = node.as_integer()) return static_cast<double>(value->get());
      refuse(item, fmt::format("takes numbers{}", unquote));
    } else {
      return text(item, node);
    }
  }

  [[nodiscard]] std::string text(const Item& item, const toml::node& node) const {
    const bool has_parts = item.key == "frames" || item.key == "sensor";
    const Option* option = find_option(item.key);
    if (has_parts || (option != nullptr && option->takes_number_as_text())) {
      if (const auto* number = node.as_integer()) return std::to_string(number->get());
      if (const auto* number = node.as_floating_point(); number != nullptr && item.key != "frames")
        return fmt::format("{}", number->get());
    }
    if (const auto* parts = node.as_array(); parts != nullptr && has_parts) {
      const char* separator = item.key == "frames" ? "," : " ";
      std::string joined;
      for (const toml::node& part : *parts)
        joined += (joined.empty() ? "" : separator) + text(item, part);
      return joined;
    }
    const auto* value = node.as_string();
    if (value == nullptr)
      refuse(item, node.is_array() ? "takes one value, not a list" : "takes text in quotes");
    std::string content = replaced(value->get(), kNoBreakStandIn, kNoBreakSpace);
    if (content.empty()) refuse(item, "is empty; leave it out instead");
    // "data\new.h5" is valid TOML, with a line break in it.
    if (std::ranges::any_of(content, [](unsigned char letter) { return letter < ' '; }))
      refuse(item, "holds a control character; write a path with / or in single quotes");
    return content;
  }

  /// A single value stands for a list of one.
  template <class T>
  [[nodiscard]] std::vector<T> list(const Item& item) const {
    const toml::array* array = item.value->as_array();
    if (array == nullptr) return {scalar<T>(item, *item.value)};
    std::vector<T> values;
    for (const toml::node& node : *array) values.push_back(scalar<T>(item, node));
    if (values.empty()) refuse(item, "is empty; leave it out instead");
    return values;
  }

  [[nodiscard]] std::vector<std::string> inputs(const Item& item) const {
    std::vector<std::string> names = list<std::string>(item);
    for (std::string& name : names) {
      if (!names_stream(name)) name = path_beside(path_, name);
    }
    return names;
  }

  [[nodiscard]] std::string located(const Option& option, const std::string& value) const {
    if (option.value_name == "FILE") return path_beside(path_, value);
    const bool has_file = value.find("::") != std::string::npos || value.starts_with("silx:");
    if (!option.takes_counter() || !has_file) return value;
    // Resuming compares this text, which so must not depend on where the job is started.
    return path_beside(std::filesystem::absolute(path_).lexically_normal(), value);
  }

  [[nodiscard]] std::vector<std::string> all_located(const Option& option, const Item& item) const {
    std::vector<std::string> values = list<std::string>(item);
    for (std::string& value : values) value = located(option, value);
    return values;
  }

  void store(const Option& option, const Item& item, OptionLayer& layer) const {
    layer.places[option.name] = place(item.position.line);
    if (option.more != nullptr) {
      option.set_values(all_located(option, item), layer.options);
      return;
    }
    if (option.automatic != nullptr && item.value->value<std::string_view>() == kAutomatic) {
      layer.options.*option.automatic = true;
      return;
    }
    std::visit(
        [&]<class T>(T JobOptions::* member) {
          T& target = layer.options.*member;
          if constexpr (std::is_same_v<T, bool>) {
            target = scalar<bool>(item, *item.value);
          } else if constexpr (std::is_same_v<T, std::optional<std::string>>) {
            target = located(option, text(item, *item.value));
          } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
            target = all_located(option, item);
          } else if constexpr (std::is_same_v<T, std::vector<double>>) {
            target = list<double>(item);
          } else if constexpr (std::is_arithmetic_v<typename T::value_type>) {
            target = scalar<typename T::value_type>(item, *item.value);
          } else {
            const toml::array* pair = item.value->as_array();
            if (pair == nullptr || pair->size() != 2)
              refuse(item, fmt::format("takes two numbers, such as [2, 30]{}",
                                       option.automatic != nullptr ? R"(, or "auto")" : ""));
            const auto values = list<typename T::value_type::value_type>(item);
            target = std::array{values[0], values[1]};
          }
        },
        option.member);
  }

  void read_top(const Item& item, JobFile& job) const {
    if (item.key == kVersionKey) return;
    if (item.key == "inputs") {
      job.top.options.inputs = inputs(item);
    } else if (item.key == "outputs") {
      const toml::table* outputs = item.value->as_table();
      if (outputs == nullptr || outputs->empty())
        refuse(
            item,
            "takes a table for each output, such as [outputs.cake]; the file to write is 'output'");
      for (const Item& output : items_of(*outputs)) job.outputs.push_back(read_output(output));
    } else if (item.key == "geometries") {
      if (!item.value->is_array_of_tables())
        refuse(item, "takes a [[geometries]] table for each geometry");
      for (const toml::node& geometry : *item.value->as_array())
        job.top.options.geometries.push_back(read_geometry(*geometry.as_table()));
    } else if (item.key == "job") {
      refuse(item, "cannot be set: one job file does not include another");
    } else if (item.key == "output" && item.value->is_table()) {
      refuse(item, "names the file to write; a named output is [outputs.NAME]");
    } else if (const Option* option = find_option(item.key)) {
      store(*option, item, job.top);
    } else {
      Names known = names_in(option_table());
      known.insert(known.end(), {"inputs", "outputs", "geometries", std::string(kVersionKey)});
      refuse(item, "is not a known key" + suggestion(item.key, known));
    }
  }

  void check_name(const Item& output) const {
    const std::string& name = output.written_key;
    constexpr std::string_view kLetters =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    if (name.empty() || name.size() > kLongestName ||
        name.find_first_not_of(kLetters) != std::string::npos)
      refuse(output,
             fmt::format("cannot name an output: use 1 to {} letters, digits and underscores",
                         kLongestName));
    if (std::ranges::count(kReservedNames, name) > 0 || name.ends_with("_applied"))
      refuse(output, "cannot name an output: the result uses that name for something else");
  }

  [[nodiscard]] OutputLayer read_output(const Item& output) const {
    const toml::table* table = output.value->as_table();
    if (table == nullptr)
      refuse(output, "must stand in an output's own table, such as [outputs.cake]");
    check_name(output);
    OutputLayer result{output.written_key, {}};
    for (const Item& item : settings_of(*table)) {
      const Option* option = find_option(item.key);
      if (option == nullptr && item.key != "inputs" && item.key != kVersionKey)
        refuse(item, "is not a known key" + suggestion(item.key, names_in(option_table())));
      if (option == nullptr || option->scope != OptionScope::output)
        refuse(item, "holds for the whole job, not for one output; put it above the first table");
      store(*option, item, result.layer);
    }
    return result;
  }

  [[nodiscard]] GeometryOptions read_geometry(const toml::table& table) const {
    GeometryOptions geometry;
    for (const Item& item : settings_of(table)) {
      const auto* const option =
          std::ranges::find(kGeometryOptions, item.key, &GeometryOption::name);
      if (option != kGeometryOptions.end()) {
        geometry.*option->own = path_beside(path_, text(item, *item.value));
      } else if (item.key == "inputs") {
        geometry.inputs = inputs(item);
      } else if (find_option(item.key) != nullptr) {
        refuse(item, "holds for all geometries alike; put it above the first table");
      } else {
        Names known = names_in(kGeometryOptions);
        known.emplace_back("inputs");
        refuse(item, "is not a known key" + suggestion(item.key, known));
      }
    }
    if (geometry.inputs.empty() || !geometry.poni) {
      fail<UsageError>("{}: this geometry has no {}", place(table.source().begin.line),
                       geometry.poni ? "inputs" : "poni");
    }
    return geometry;
  }

  const std::string& path_;
};

}  // namespace

JobFile read_job_file(const std::string& path) { return JobFileReader(path).read(); }

}  // namespace ringfold
