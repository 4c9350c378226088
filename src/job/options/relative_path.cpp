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

}  // namespace ringfold
