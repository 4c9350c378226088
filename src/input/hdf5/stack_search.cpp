#include "input/hdf5/stack_search.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "input/hdf5/dectris_series.hpp"
#include "input/hdf5/storage_format.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Where NeXus and the Dectris formats keep their frames.
constexpr const char* kUsualGroup = "/entry/data";
constexpr const char* kUsualDataset = "/entry/data/data";

/// Tables that describe a detector, and have the shape of its frames.
bool is_calibration(const std::string& name) {
  constexpr std::array<std::string_view, 5> kPrefixes{"pixel_mask", "flatfield", "flat_field",
                                                      "detectorspecific", "countrate"};
  return std::ranges::any_of(kPrefixes, [lower = to_lower(name)](std::string_view prefix) {
    return lower.starts_with(prefix);
  });
}

/// Matrices, tensors and lists of positions are small, and are no images unless they lie where
/// NeXus keeps those.
bool is_image(const std::string& path, const hdf5::Extent& extent) {
  if (extent.size() < 2) return false;
  const hsize_t shorter_side = std::min(extent.back(), extent.end()[-2]);
  if (path == kUsualDataset) return shorter_side >= 2;
  return shorter_side >= (names_frames(path) ? 5 : 7);
}

struct Candidate {
  std::string path;
  /// Empty if a link to it leads nowhere.
  hdf5::Extent extent;
};

struct Search {
  std::vector<Candidate> stacks;
  std::vector<Candidate> single_images;
  std::vector<std::string> dead_links;
  /// Objects that are there, but cannot be opened.
  std::vector<std::string> unreadable;
  std::set<hdf5::ObjectIdentity> seen;
  std::set<std::pair<std::string, std::string>> absent_frames;

  void walk(hid_t group, const std::string& group_path, int depth) {
    for (const std::string& name : hdf5::link_names(group)) follow(group, group_path, name, depth);
  }

  void follow(hid_t group, const std::string& group_path, const std::string& name, int depth) {
    if (is_calibration(name)) return;
    const std::string path = fmt::format("{}/{}", group_path, name);
    const hdf5::Handle object = hdf5::try_open(group, name);
    if (!object.valid()) {
      if (const auto link = hdf5::external_link(group, name)) {
        dead_links.push_back(path + " -> " + link->file);
        // Frames that are out of reach still are the frames. Opening them will name the link.
        if ((names_frames(name) || names_frames(link->path)) &&
            absent_frames.emplace(link->file, link->path).second)
          stacks.push_back({path, {}});
      } else if (H5Oexists_by_name(group, name.c_str(), hdf5::link_access()) > 0) {
        unreadable.push_back(path);
      }
    } else if (seen.insert(hdf5::identity_of(object)).second) {
      consider(object, path, depth);
    }
  }

  void consider(hid_t object, const std::string& path, int depth) {
    if (H5Iget_type(object) == H5I_GROUP && depth < limits::kLinkDepth)
      walk(object, path, depth + 1);
    if (H5Iget_type(object) != H5I_DATASET || !holds_numbers(object)) return;
    hdf5::Extent extent = hdf5::extent_of(object);
    if (!is_image(path, extent)) return;
    (extent.size() > 2 ? stacks : single_images).push_back({path, std::move(extent)});
  }
};

/// One to a line, and not so many that they bury the message.
std::string listing(std::vector<std::string> lines) {
  constexpr std::size_t kMostLines = 40;
  if (lines.size() > kMostLines) {
    lines[kMostLines] = fmt::format("and {} more", lines.size() - kMostLines);
    lines.resize(kMostLines + 1);
  }
  return fmt::format("\n  {}", fmt::join(lines, "\n  "));
}

}  // namespace

bool names_frames(const std::string& path) {
  const std::string name = to_lower(hdf5::name_in(path));
  return name == "data" || name == "image" || name == "images" || name == "frames";
}

std::optional<std::string> usual_stack(const Hdf5File& file) {
  const bool has_usual_dataset = H5Lexists(file.handle, kUsualDataset, hdf5::link_access()) > 0;
  if (is_dectris_series(file.handle, kUsualGroup))
    return has_usual_dataset ? kUsualDataset : kUsualGroup;
  // Opening it will say what is wrong with the link.
  if (has_usual_dataset && !hdf5::try_open(file.handle, kUsualDataset).valid())
    return kUsualDataset;
  return std::nullopt;
}

EntryContent search_entry(const Hdf5File& file, const std::string& entry) {
  Search search;
  // A link back to the root must not bring in the other entries.
  search.seen.insert(hdf5::identity_of(hdf5::try_open(file.handle, "/")));
  search.follow(file.handle, "", entry, 0);
  EntryContent content{{}, std::move(search.dead_links), {}};
  for (const Candidate& stack : search.stacks) content.stacks.push_back(stack.path);
  for (const Candidate& image : search.single_images) {
    if (content.stacks.empty() && image.path == kUsualDataset) content.stacks = {image.path};
    content.single_images.push_back(image.path);
  }
  // Opening it as a stack will say what is wrong with it.
  if (content.stacks.empty() && !search.unreadable.empty())
    content.stacks = {search.unreadable.front()};
  return content;
}

std::string find_stack(const Hdf5File& file) {
  if (const auto usual = usual_stack(file)) return *usual;
  Search search;
  try {
    search.walk(file.handle, "", 0);
  } catch (const Error& error) {
    fail("{}: {}", file.name, error.what());
  }
  const std::vector<Candidate>& candidates =
      search.stacks.empty() ? search.single_images : search.stacks;
  const std::string dead_links =
      search.dead_links.empty() ? "" : "these links lead nowhere:" + listing(search.dead_links);
  if (candidates.empty() && !search.unreadable.empty()) return search.unreadable.front();
  if (candidates.empty())
    fail("{}: holds no images{}{}", file.name, dead_links.empty() ? "" : "; ", dead_links);
  if (candidates.size() > 1) {
    std::vector<std::string> lines;
    lines.reserve(candidates.size());
    for (const Candidate& candidate : candidates) {
      const std::string size = candidate.extent.empty()
                                   ? "its link leads nowhere"
                                   : fmt::format("{}", fmt::join(candidate.extent, "x"));
      lines.push_back(fmt::format("{}::{}  ({})", file.name, candidate.path, size));
    }
    fail("{}: holds several stacks; name one of them:{}", file.name, listing(std::move(lines)));
  }
  return candidates.front().path;
}

}  // namespace ringfold
