#include "result/master_file.hpp"

#include <algorithm>
#include <filesystem>
#include <map>
#include <random>
#include <set>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/writing.hpp"
#include "platform/file_error.hpp"
#include "platform/lock_file.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFormatKey = "ringfold_master";
constexpr std::int64_t kFormat = 1;

/// Maps each entry's name to its file, relative to the master.
using Entries = std::map<std::string, std::string>;

Entries read_entries(const std::string& path) {
  Entries entries;
  if (!identify(path)) return entries;
  hdf5::Handle file;
  if (is_regular_file(fs::path(path))) {
    try {
      file = hdf5::open_input(path);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it is refused below.
    }
  }
  if (!file.valid() || hdf5::read_count_attribute(file, kFormatKey) != kFormat)
    throw FileError(EEXIST, path + ": exists, and is not a master file of ringfold; move it away");
  for (const std::string& name : hdf5::link_names(file)) {
    if (const auto link = hdf5::external_link(file, name)) entries[name] = link->file;
  }
  return entries;
}

void add_entry(Entries& entries, const fs::path& file) {
  std::string name = fs::path(file).replace_extension().string();
  std::ranges::replace(name, '/', '_');
  std::string unique = name;
  for (int number = 2; !entries.emplace(unique, file).second; ++number)
    unique = fmt::format("{}_{}", name, number);
}

}  // namespace

void check_master(const std::string& path) { read_entries(path); }

void write_master(const std::string& path, const std::vector<std::string>& results) {
  const fs::path folder = fs::path(path).parent_path();
  if (results.empty() && !identify(path)) return;
  const auto lock = LockFile::take(folder / ".master.lock");
  Entries entries = read_entries(path);
  std::erase_if(entries, [&](const auto& entry) { return !identify(folder / entry.second); });
  std::set<std::string> linked;
  for (const auto& entry : entries) linked.insert(entry.second);
  for (const std::string& result : results) {
    const fs::path file = fs::path(result).lexically_relative(folder);
    if (linked.insert(file).second) add_entry(entries, file);
  }
  if (entries.empty()) return;

  const std::string draft =
      fmt::format("{}/.master-{:08x}", folder.string(), std::random_device()());
  std::error_code failure;
  try {
    hdf5::Node file = hdf5::Node::create_file(draft);
    file.attribute("NX_class", "NXroot").attribute(kFormatKey, kFormat);
    file.attribute(
        "default",
        std::ranges::min_element(entries, natural_less, &Entries::value_type::first)->first);
    for (const auto& [name, target] : entries) file.link(name.c_str(), target, "/entry");
    file.close_file();
    File::open_input(draft).make_durable();
    fs::rename(draft, path, failure);
    if (failure) fail("{}: cannot write: {}", path, failure.message());
  } catch (const Error&) {
    fs::remove(draft, failure);
    throw;
  }
}

}  // namespace ringfold
