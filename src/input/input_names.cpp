#include "input/input_names.hpp"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <memory>

#include "platform/fail.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

std::vector<std::string> matching_paths(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glob is only unsafe when it expands a tilde.
  if (glob(pattern.c_str(), GLOB_NOSORT, nullptr, &found) != 0)
    throw FileError(ENOENT, pattern + ": no file matches");
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths, natural_less);
  return paths;
}

InputName parse_silx_url(std::string_view url) {
  if (url.starts_with("///")) url.remove_prefix(2);
  const std::size_t query = url.find('?');
  if (query == std::string_view::npos) return {std::string(url), std::nullopt};
  std::string_view dataset = url.substr(query + 1);
  if (dataset.find("slice=") != std::string_view::npos) {
    fail<UsageError>("silx:{}: a slice in a URL is not supported", url);
  }
  if (dataset.starts_with("path=")) dataset.remove_prefix(std::string_view("path=").size());
  return {std::string(url.substr(0, query)), std::string(dataset)};
}

}  // namespace

InputName parse_input_name(const std::string& text) {
  constexpr std::string_view kSilx = "silx:";
  if (identify(text)) return {text, std::nullopt};
  if (text.starts_with(kSilx)) return parse_silx_url(std::string_view(text).substr(kSilx.size()));
  const std::size_t separator = text.rfind("::");
  if (separator == std::string::npos) return {text, std::nullopt};
  return {text.substr(0, separator), text.substr(separator + 2)};
}

std::vector<InputName> expand_inputs(const std::vector<std::string>& texts) {
  std::vector<InputName> names;
  for (const std::string& text : texts) {
    const InputName name = parse_input_name(text);
    if (identify(name.path) || name.path.find_first_of("*?[") == std::string::npos) {
      names.push_back(name);
      continue;
    }
    for (const std::string& path : matching_paths(name.path)) names.push_back({path, name.dataset});
  }
  return names;
}

}  // namespace ringfold
