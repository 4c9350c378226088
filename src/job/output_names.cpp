#include "job/output_names.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "input/input_names.hpp"
#include "platform/fail.hpp"
#include "platform/file.hpp"
#include "platform/text.hpp"
#include "result/master_file.hpp"
#include "result/output_file.hpp"
#include "result/reader.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

using TemplateFields = std::map<std::string, std::string, std::less<>>;

TemplateFields fields_of(const FoundScan& scan, const fs::path& base) {
  const fs::path folder = fs::absolute(scan.file).lexically_normal().parent_path();
  return {{"folder", folder.lexically_relative(base)},
          {"parent", folder.filename()},
          {"stem", scan.stem},
          {"entry", scan.entry},
          {"detector", scan.detector}};
}

/// The fields' values are not searched for fields again.
fs::path fill_in(std::string_view pattern, const TemplateFields& fields) {
  std::string text = "./";
  for (std::size_t start = 0; (start = pattern.find('{')) != std::string_view::npos;) {
    const std::size_t end = pattern.find('}', start);
    const auto field = fields.find(pattern.substr(start + 1, end - start - 1));
    if (end == std::string_view::npos || field == fields.end()) {
      fail<UsageError>(
          "--output-template has '{}', but its fields are {{folder}}, {{parent}}, {{stem}}, "
          "{{entry}} and {{detector}}",
          excerpt(pattern.substr(start, end == std::string_view::npos ? end : end + 1 - start)));
    }
    text.append(pattern.substr(0, start)).append(field->second);
    pattern.remove_prefix(end + 1);
  }
  return fs::path(text.append(pattern)).lexically_normal();
}

std::vector<fs::path> name_by_pattern(const std::vector<FoundScan>& scans, const fs::path& base,
                                      const std::string& pattern) {
  std::vector<fs::path> names;
  std::map<fs::path, std::string> owners{{kMasterName, "the master file"}};
  for (const FoundScan& scan : scans) {
    const fs::path name = fill_in(pattern, fields_of(scan, base));
    const std::string& input = scan.inputs.front();
    if (!name.has_filename() || name == "." || *name.begin() == "..")
      fail<UsageError>("--output-template gives '{}' for {}, which is no file in the output folder",
                       name.string(), input);
    if (const auto [owner, is_new] = owners.emplace(name, input); !is_new)
      fail<UsageError>("--output-template gives {} both for {} and for {}", name.string(),
                       owner->second, input);
    names.push_back(name);
  }
  return names;
}

/// Number 1 gives the usual name, and a higher one gives a name that ends in it.
fs::path numbered_name(const FoundScan& scan, const fs::path& base, int number) {
  return fill_in(
      fmt::format("{}{}.h5", scan.shares_file ? "{folder}/{stem}_{entry}" : "{folder}/{stem}",
                  number == 1 ? "" : fmt::format("_{}", number)),
      fields_of(scan, base));
}

enum class Holder : std::uint8_t { none, this_scan, another_scan, unknown };

/// Tells whose result, finished or not, lies at `output`. It is unknown if that scan has gone.
Holder holder_of(const std::string& output, const FoundScan& scan) {
  const std::string path = identify(output) ? output : OutputFile::names(output)[1];
  if (!identify(path)) return Holder::none;
  std::vector<std::string> inputs;
  try {
    inputs = ResultReader(path).input_names();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the scan's job says what is wrong.
  }
  const InputName first = inputs.empty() ? InputName{} : parse_input_name(inputs.front());
  const auto identity = identify(first.path);
  if (!identity) return Holder::unknown;
  const auto is_first = [&](const std::string& input) {
    return identify(parse_input_name(input).path) == identity;
  };
  const bool is_same_entry =
      !scan.shares_file || (first.dataset.value_or("") + "/").starts_with("/" + scan.entry + "/");
  return is_same_entry && std::ranges::any_of(scan.inputs, is_first) ? Holder::this_scan
                                                                     : Holder::another_scan;
}

}  // namespace

void check_template(const std::string& pattern) {
  fill_in(pattern, fields_of({"file", {}, "stem"}, "/"));
  if (pattern.starts_with('/'))
    fail<UsageError>(
        "--output-template is a path within the output folder, so it cannot begin with /");
}

fs::path name_series(const std::optional<std::string>& pattern, std::uint64_t number,
                     const std::string& host) {
  const FoundScan series{
      "/stream", {host}, fmt::format("series_{}", number), std::to_string(number), host};
  return name_by_pattern({series}, "/", pattern.value_or("{stem}.h5")).front();
}

std::vector<fs::path> OutputNames::name(const std::vector<FoundScan>& scans, const fs::path& base) {
  if (pattern_) return name_by_pattern(scans, base, *pattern_);
  std::vector<fs::path> names(scans.size());
  std::set<fs::path> taken{kMasterName};
  const auto offer = [&](std::size_t i, const fs::path& name) {
    if (names[i].empty() && taken.insert(name).second) names[i] = name;
  };
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (const auto given = given_.find({scans[i].file, scans[i].entry}); given != given_.end())
      offer(i, given->second);
  }
  // The names that results hold come first, then the usual ones, and then numbers.
  std::vector<bool> usual_is_free(scans.size());
  for (std::size_t i = 0; i < scans.size(); ++i) {
    for (int number = 1; names[i].empty(); ++number) {
      const fs::path name = numbered_name(scans[i], base, number);
      const Holder holder = holder_of(folder_ / name, scans[i]);
      if (holder == Holder::this_scan) offer(i, name);
      if (number == 1) usual_is_free[i] = holder != Holder::another_scan;
      if (number > 1 && holder == Holder::none) break;
    }
  }
  for (std::size_t i = 0; i < scans.size(); ++i) {
    if (usual_is_free[i]) offer(i, numbered_name(scans[i], base, 1));
  }
  given_.clear();
  for (std::size_t i = 0; i < scans.size(); ++i) {
    for (int number = 2; names[i].empty(); ++number) {
      const fs::path name = numbered_name(scans[i], base, number);
      if (holder_of(folder_ / name, scans[i]) != Holder::another_scan) offer(i, name);
    }
    given_[{scans[i].file, scans[i].entry}] = names[i];
  }
  return names;
}

}  // namespace ringfold
