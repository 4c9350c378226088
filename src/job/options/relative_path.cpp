#include "job/options/relative_path.hpp"

#include <filesystem>

#include "input/input_names.hpp"
#include "platform/file.hpp"

namespace ringfold {
namespace {

std::string joined(const std::filesystem::path& folder, const InputName& name) {
  const std::string path = folder / name.path;
  return name.dataset ? path + "::" + *name.dataset : path;
}

}  // namespace

std::string path_beside(const std::string& owner, const std::string& name) {
  const std::filesystem::path folder = std::filesystem::path(owner).parent_path();
  if (identify(folder / name)) return folder / name;
  return joined(folder, parse_input_name(name));
}

std::string input_beside(const std::string& owner, const std::string& name) {
  std::string plain = path_beside(owner, name);
  const InputName parts = parse_input_name(name);
  if (parts.path.find_first_of("*?[") == std::string::npos ||
      identify(parse_input_name(plain).path))
    return plain;
  std::string escaped;
  for (const char letter : std::filesystem::path(owner).parent_path().string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return joined(escaped, parts);
}

}  // namespace ringfold
