#include "experiment/output_names.hpp"

#include <algorithm>
#include <map>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "output/master_file.hpp"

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

}  // namespace

void check_template(const std::string& pattern) {
  fill_in(pattern, fields_of({"file", {}, "stem"}, "/"));
  if (pattern.starts_with('/'))
    fail<UsageError>(
        "--output-template is a path within the output folder, so it cannot begin with /");
}

std::vector<fs::path> name_outputs(const std::vector<FoundScan>& scans, const fs::path& base,
                                   const std::optional<std::string>& pattern) {
  std::vector<fs::path> names;
  std::map<fs::path, std::string> owners{{kMasterName, "the master file"}};
  for (const FoundScan& scan : scans) {
    const TemplateFields fields = fields_of(scan, base);
    const std::string usual = scan.shares_file ? "{folder}/{stem}_{entry}" : "{folder}/{stem}";
    fs::path name = fill_in(pattern.value_or(usual + ".h5"), fields);
    for (int number = 2; !pattern && owners.contains(name); ++number)
      name = fill_in(fmt::format("{}_{}.h5", usual, number), fields);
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

}  // namespace ringfold
