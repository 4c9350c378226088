#include "input/scans/file_scans.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "input/hdf5/stack_search.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// An acquisition writes to its latest scan and that one's subscans.
constexpr std::size_t kMostOpenEntries = 4;

/// "12.1"
bool is_bliss_entry(std::string_view name) {
  const auto numbers = split(name, '.');
  return numbers.size() == 2 && parse_number<unsigned>(numbers[0]) &&
         parse_number<unsigned>(numbers[1]);
}

bool has_part(const std::string& dataset, const std::string& name) {
  return (dataset + "/").find("/" + name + "/") != std::string::npos;
}

}  // namespace

std::string detector_in(const std::string& dataset) {
  auto parts = split(dataset, '/');
  std::erase(parts, "");
  while (parts.size() > 2 && (parts.back() == "data" || parts.back() == "image")) parts.pop_back();
  return parts.empty() ? "" : std::string(parts.back());
}

void FileScans::look(const IsSearched& is_searched) {
  const auto lacks_files = [](const Entry& entry) {
    return !entry.links.missing.empty() || !entry.dead_links.empty();
  };
  if (watch_ && !watch_->may_differ_from(with_files({})) &&
      std::ranges::none_of(entries_, lacks_files))
    return;
  const FileWatch watch;
  error_.clear();
  try {
    read_entries(is_searched);
  } catch (const Error& error) {
    // A file that is being written can be unreadable for a moment, and its links still hold.
    error_ = error.what();
  }
  watch_ = with_files(watch);
}

FileWatch FileScans::with_files(FileWatch watch) const {
  watch.add(path_);
  // A virtual dataset without a fixed end grows with its sources.
  for (const Entry& entry : entries_) {
    if (entry.settled) continue;
    for (const auto& file : entry.links.files) watch.add(file.first);
  }
  return watch;
}

void FileScans::read_entries(const IsSearched& is_searched) {
  const Hdf5File file{path_, hdf5::open_input(path_)};
  is_ours_ = H5Aexists(file.handle, "ringfold_format") > 0 ||
             H5Aexists(file.handle, "ringfold_master") > 0;
  std::vector<Entry> entries;
  const std::vector<std::string> names =
      is_ours_ ? std::vector<std::string>() : hdf5::link_names(file.handle);
  const std::optional<std::string> usual = usual_stack(file);
  for (std::size_t i = 0; i < names.size(); ++i) {
    check_interruption();
    const std::string& name = names[i];
    if (const auto known = std::ranges::find(entries_, name, &Entry::name);
        known != entries_.end() && known->settled) {
      entries.push_back(*known);
      continue;
    }
    if (hdf5::external_link(file.handle, name)) {
      const hdf5::Handle target = hdf5::try_open(file.handle, name);
      if (target.valid() && H5Iget_type(target) == H5I_GROUP &&
          is_searched(hdf5::file_of(target)->path()))
        continue;
    }
    EntryContent content;
    try {
      content =
          usual && name == "entry" ? EntryContent{{*usual}, {}, {}} : search_entry(file, name);
    } catch (const Error& error) {
      entries.push_back(
          {name, {{"/" + name, 0, fmt::format("{}::/{}: {}", path_, name, error.what())}}, {}, {}});
      continue;
    }
    // Lima writes a file for each frame if it is told to. BLISS keeps spectra under the same name.
    if (names.size() == 1 && !is_bliss_entry(name) && content.stacks.empty() &&
        content.single_images.size() == 1 && names_frames(content.single_images.front()))
      content.stacks = content.single_images;
    Entry& entry = entries.emplace_back(examine(name, content.stacks));
    entry.dead_links = std::move(content.dead_links);
    entry.single_images = std::move(content.single_images);
    entry.settled = i + kMostOpenEntries < names.size() && entry.links.missing.empty() &&
                    entry.dead_links.empty();
  }
  entries_ = std::move(entries);
}

FileScans::Entry FileScans::examine(std::string name,
                                    const std::vector<std::string>& stacks) const {
  Entry entry{std::move(name), {}, {}, {}};
  for (const std::string& path : stacks) {
    Dataset& dataset = entry.stacks.emplace_back(path, 0, "");
    // Its files must be claimed even if the choice of channel does not suit it.
    for (const auto channel :
         {choice_.channel, choice_.channel ? std::nullopt : std::optional<std::size_t>(0)}) {
      try {
        const auto stack = open_stack({path_, path}, {channel, false});
        dataset.frames = stack->info().frames;
        stack->list_links(entry.links);
        break;
      } catch (const Error& error) {
        if (dataset.error.empty()) dataset.error = error.what();
      }
    }
    if (!dataset.error.empty()) entry.links.missing.insert(dataset.error);
  }
  return entry;
}

std::optional<FoundScan> FileScans::scan_of(const Entry& entry) const {
  std::vector<Dataset> chosen = entry.stacks;
  std::erase_if(chosen, [&](const Dataset& stack) {
    return choice_.detector && !has_part(stack.path, *choice_.detector) &&
           stack.path != "/" + entry.name;
  });
  if (chosen.empty()) return std::nullopt;
  const Dataset& stack = chosen.front();
  FoundScan scan{path_,
                 {path_ + "::" + stack.path},
                 std::filesystem::path(path_).stem(),
                 entry.name,
                 choice_.detector.value_or(detector_in(stack.path)),
                 is_bliss_entry(entry.name),
                 stack.frames,
                 stack.error};
  if (chosen.size() > 1) {
    std::vector<std::string> paths;
    paths.reserve(chosen.size());
    for (const Dataset& other : chosen) paths.push_back(other.path);
    scan.inputs = {path_ + "::/" + entry.name};
    scan.error =
        fmt::format("{}: holds several stacks; --detector chooses one by a part of its path: {}",
                    scan.inputs.front(), fmt::join(paths, ", "));
  }
  return scan;
}

std::vector<FoundScan> FileScans::scans() const {
  std::vector<FoundScan> scans;
  for (const Entry& entry : entries_) {
    if (auto scan = scan_of(entry)) scans.push_back(std::move(*scan));
  }
  for (FoundScan& scan : scans) scan.shares_file |= scans.size() > 1;
  if (scans.empty() && !error_.empty()) {
    scans.push_back({path_, {path_}, std::filesystem::path(path_).stem()});
    scans.back().error = error_;
  }
  return scans;
}

std::set<std::string> FileScans::linked_files() const {
  std::set<std::string> files;
  for (const Entry& entry : entries_) {
    for (const auto& file : entry.links.files) files.insert(file.first);
  }
  return files;
}

std::vector<std::string> FileScans::warnings() const {
  std::vector<std::string> warnings;
  const bool has_stacks =
      std::ranges::any_of(entries_, [](const Entry& entry) { return !entry.stacks.empty(); });
  for (const Entry& entry : entries_) {
    if (!has_stacks && warnings.empty() && !entry.single_images.empty()) {
      warnings.push_back(
          fmt::format("{0}: is left out, since it holds tables or single images and no stack; to "
                      "integrate one, name it as in {0}::{1}",
                      path_, entry.single_images.front()));
    }
    if (entry.dead_links.empty()) continue;
    warnings.push_back(
        fmt::format("{}: may have frames that cannot be reached, since this link leads nowhere: {}",
                    path_, entry.dead_links.front()));
  }
  return warnings;
}

}  // namespace ringfold
