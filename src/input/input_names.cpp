#include "input/input_names.hpp"

#include <glob.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "input/stream_address.hpp"
#include "platform/fail.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

std::string escape_glob(std::string_view name) {
  std::string escaped;
  for (const char letter : name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

/// Folders that exist stand for themselves, although a name such as "run[1]" is a pattern too.
std::string with_literal_folders(const std::string& pattern) {
  std::size_t end = pattern.rfind('/');
  while (end != std::string::npos && end > 0 && !identify(pattern.substr(0, end)))
    end = pattern.rfind('/', end - 1);
  if (end == std::string::npos) return pattern;
  return escape_glob(pattern.substr(0, end)) + pattern.substr(end);
}

std::vector<std::string> matching_paths(const std::string& pattern) {
  glob_t found{};
  const std::unique_ptr<glob_t, decltype(&globfree)> owner(&found, globfree);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): glob is only unsafe when it expands a tilde.
  if (glob(with_literal_folders(pattern).c_str(), GLOB_NOSORT, nullptr, &found) != 0)
    throw FileError(ENOENT, pattern + ": no file matches");
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  std::ranges::sort(paths, natural_less);
  return paths;
}

InputName parse_url(const std::string& text, std::string_view scheme) {
  std::string_view url = std::string_view(text).substr(scheme.size());
  if (url.starts_with("///")) url.remove_prefix(2);
  const std::size_t query = url.find('?');
  if (query == std::string_view::npos) return {std::string(url), std::nullopt};
  std::string_view dataset = url.substr(query + 1);
  if (dataset.find("slice=") != std::string_view::npos) {
    fail<UsageError>("{}: a slice in a URL is not supported", text);
  }
  if (dataset.starts_with("path=")) dataset.remove_prefix(std::string_view("path=").size());
  return {std::string(url.substr(0, query)), std::string(dataset)};
}

}  // namespace

InputName parse_input_name(const std::string& text) {
  constexpr std::string_view kSilx = "silx:";
  if (identify(text)) return {text, std::nullopt};
  if (text.starts_with(kSilx)) return parse_url(text, kSilx);
  if (constexpr std::string_view kFabio = "fabio:"; text.starts_with(kFabio)) {
    const InputName name = parse_url(text, kFabio);
    if (name.dataset) fail<UsageError>("{}: a part of a file in such a URL is not supported", text);
    return name;
  }
  const std::size_t separator = text.rfind("::");
  if (separator == std::string::npos) return {text, std::nullopt};
  return {text.substr(0, separator), text.substr(separator + 2)};
}

std::vector<InputName> expand_inputs(const std::vector<std::string>& texts) {
  std::vector<InputName> names;
  names.reserve(texts.size());
  for (const std::string& text : texts) {
    if (names_stream(text))
      fail<UsageError>("{}: is a stream, which only 'integrate' takes, in a single process", text);
    const InputName name = parse_input_name(text);
    if (identify(name.path) || name.path.find_first_of("*?[") == std::string::npos) {
      names.push_back(name);
      continue;
    }
    std::vector<std::string> paths = matching_paths(name.path);
    if (names.empty()) names.reserve(paths.size());
    for (std::string& path : paths) names.push_back({std::move(path), name.dataset});
  }
  return names;
}

}  // namespace ringfold
