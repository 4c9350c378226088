#include "input/hdf5/detector_groups.hpp"

#include <algorithm>
#include <functional>

#include "hdf5/read_only_driver.hpp"
#include "input/described_sensor.hpp"
#include "input/hdf5/source_cache.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

using hdf5::name_in;
using hdf5::parent_of;

std::string absolute(const std::string& path) { return path.starts_with('/') ? path : "/" + path; }

std::shared_ptr<const Hdf5File> open_file(const std::string& name) {
  return std::make_shared<const Hdf5File>(Hdf5File{name, hdf5::open_input(name)});
}

/// Empty unless it is a group.
std::vector<std::string> members_of(const DetectorGroup& group) {
  const hdf5::Handle object = hdf5::try_open(group.file->handle, group.path + "/");
  return H5Iget_type(object) == H5I_GROUP ? hdf5::link_names(object) : std::vector<std::string>();
}

/// The same object's name after the first soft or external link in its path, if there is one.
std::optional<DetectorGroup> follow_first_link(const DetectorGroup& place) {
  const hid_t file = place.file->handle;
  for (std::size_t end = 0; end != std::string::npos;) {
    end = place.path.find('/', end + 1);
    const std::string start = place.path.substr(0, end);
    const std::string rest = place.path.substr(start.size());
    if (const std::string target = hdf5::follow_soft_links(file, start); target != start)
      return DetectorGroup{place.file, target + rest};
    const auto link = hdf5::external_link(file, start);
    if (!link) continue;
    const auto beside = find_source_file(
        hdf5::file_of(hdf5::try_open(file, parent_of(start) + "/"))->path(), link->file);
    return DetectorGroup{
        open_file(beside ? *beside : hdf5::file_of(hdf5::try_open(file, start))->path()),
        absolute(link->path) + rest};
  }
  return std::nullopt;
}

/// Every name that the dataset has on the way from the one that was given to its own file.
std::vector<DetectorGroup> list_names(const Array& array) {
  std::vector<DetectorGroup> names{{open_file(array.origin().file), absolute(array.origin().path)}};
  for (int depth = 0; depth < limits::kLinkDepth; ++depth) {
    std::optional<DetectorGroup> next = follow_first_link(names.back());
    if (!next) break;
    names.push_back(std::move(*next));
  }
  // NeXus records the first name of an object that has several hard links.
  for (const std::string& target : hdf5::read_text_attribute(array.dataset(), "target")) {
    const hdf5::Handle object = hdf5::try_open(names.back().file->handle, target);
    if (object.valid() && hdf5::identity_of(object) == hdf5::identity_of(array.dataset()))
      names.push_back({names.back().file, absolute(target)});
  }
  return names;
}

bool describes_pixels(const DetectorGroup& group) {
  return std::ranges::any_of(members_of(group), [](const std::string& name) {
    return is_pixel_mask(name) || name == kSaturationField || name == kUnderloadField ||
           name == kCutoffField || name == kSpecificGroup || name.ends_with("_channel");
  });
}

bool describes_sensor(const DetectorGroup& group) {
  return std::ranges::count(members_of(group), "sensor_material") > 0;
}

bool has_class(const DetectorGroup& group, const std::string& nexus_class) {
  return hdf5::read_text_attribute(hdf5::try_open(group.file->handle, group.path + "/"),
                                   "NX_class") == std::vector{nexus_class};
}

/// What may be a detector in the entry that holds `place`.
std::vector<DetectorGroup> detectors_in_entry(const DetectorGroup& place) {
  const std::size_t entry_end = place.path.find('/', 1);
  if (entry_end == std::string::npos) return {};
  const DetectorGroup entry{place.file, place.path.substr(0, entry_end)};
  std::vector<DetectorGroup> detectors;
  for (const std::string& name : members_of(entry)) {
    const DetectorGroup child{entry.file, entry.path + "/" + name};
    if (has_class(child, "NXdetector")) detectors.push_back(child);
    if (!name.starts_with("instrument") && !has_class(child, "NXinstrument")) continue;
    for (const std::string& part : members_of(child))
      detectors.push_back({child.file, child.path + "/" + part});
  }
  return detectors;
}

bool holds(const DetectorGroup& group, const Array& array) {
  const hdf5::ObjectIdentity due = hdf5::identity_of(array.dataset());
  return std::ranges::any_of(members_of(group), [&](const std::string& name) {
    const hdf5::Handle member = hdf5::try_open(group.file->handle, group.path + "/" + name);
    return H5Iget_type(member) == H5I_DATASET && hdf5::identity_of(member) == due;
  });
}

/// Whether a dataset of the group, if it has that, is for images of another shape.
bool has_other_images(const DetectorGroup& group, const std::string& name, const Array& array) {
  const hdf5::Handle member = hdf5::try_open(group.file->handle, group.path + "/" + name);
  if (H5Iget_type(member) != H5I_DATASET) return false;
  const hdf5::Extent extent = hdf5::extent_of(member);
  return extent.size() < 2 || Shape{extent.end()[-2], extent.back()} != array.image_shape();
}

/// For frames that lie in no detector's group.
std::vector<DetectorGroup> choose_unlinked(std::vector<DetectorGroup> detectors,
                                           const DetectorGroup& place, const Array& array) {
  std::erase_if(detectors,
                [&](const DetectorGroup& group) { return has_other_images(group, "data", array); });
  for (const DetectorGroup& group : detectors) {
    const std::string name = name_in(group.path);
    if (name == name_in(place.path) || name == name_in(parent_of(place.path))) return {group};
  }
  if (detectors.size() > 1)
    std::erase_if(detectors, [&](const DetectorGroup& group) {
      return has_other_images(group, "pixel_mask", array);
    });
  if (detectors.size() > 1) {
    fail(
        "{}: nothing says whether {} or {} describes its pixels; name the detector's own "
        "dataset, or give --no-detector-mask",
        array.name(), detectors[0].path, detectors[1].path);
  }
  return detectors;
}

std::vector<DetectorGroup> find_groups(const Array& array,
                                       bool (*counts)(const DetectorGroup& group)) {
  const std::vector<DetectorGroup> names = list_names(array);
  std::vector<DetectorGroup> groups;
  for (const DetectorGroup& place : names) {
    const DetectorGroup parent{place.file, parent_of(place.path)};
    if (counts(parent)) groups.push_back(parent);

    std::vector<DetectorGroup> others = detectors_in_entry(place);
    const auto holds_a_name = [&](const DetectorGroup& group) {
      return std::ranges::any_of(names, [&](const DetectorGroup& name) {
        return name.file == group.file && name.path.starts_with(group.path + "/");
      });
    };
    const bool lies_in_detector = std::ranges::any_of(others, holds_a_name);
    std::erase_if(others, std::not_fn(counts));
    const std::size_t earlier = groups.size();
    std::ranges::copy_if(others, std::back_inserter(groups), [&](const DetectorGroup& group) {
      return holds_a_name(group) || holds(group, array);
    });
    if (!lies_in_detector && groups.size() == earlier)
      std::ranges::copy(choose_unlinked(std::move(others), place, array),
                        std::back_inserter(groups));
  }
  return groups;
}

}  // namespace

bool is_pixel_mask(std::string_view name) {
  constexpr std::string_view kNumbered = "pixel_mask_";
  return name == "pixel_mask" ||
         (name.starts_with(kNumbered) && parse_number<unsigned>(name.substr(kNumbered.size())));
}

std::vector<DetectorGroup> find_detector_groups(const Array& array) {
  return find_groups(array, describes_pixels);
}

std::optional<Sensor> read_sensor(const Array& array) {
  const auto first_of = [](const std::vector<std::string>& texts) {
    return texts.empty() ? "" : texts.front();
  };
  for (const auto& [file, path] : find_groups(array, describes_sensor)) {
    const std::string thickness = path + "/sensor_thickness";
    if (auto sensor = described_sensor(
            first_of(hdf5::read_texts(file->handle, path + "/sensor_material")),
            hdf5::read_number(file->handle, thickness),
            first_of(hdf5::read_text_attribute(hdf5::try_open(file->handle, thickness), "units"))))
      return sensor;
  }
  return std::nullopt;
}

}  // namespace ringfold
