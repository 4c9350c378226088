#include "input/hdf5/channels.hpp"

#include <algorithm>

#include "hdf5/read_only_driver.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

bool names_channels(std::string_view axis) {
  const std::string name = to_lower(trim(axis));
  return name.starts_with("channel") || name.starts_with("threshold");
}

/// From NXdata's `axes`, an array or an older joined list, or else HDF5's dimension labels.
std::vector<std::string> axis_names(hid_t group, hid_t dataset) {
  std::vector<std::string> names = hdf5::read_text_attribute(group, "axes");
  if (names.empty()) names = hdf5::read_text_attribute(dataset, "axes");
  if (names.empty()) return hdf5::read_text_attribute(dataset, "DIMENSION_LABELS");
  if (names.size() > 1) return names;
  std::ranges::replace(names.front(), ',', ':');
  const std::vector<std::string_view> parts = split(names.front(), ':');
  return {parts.begin(), parts.end()};
}

/// Lima and Dectris write no scan axes, so the second of four axes counts their thresholds.
bool is_from_detector(Array& array, const Resolver& resolver) {
  if (H5Aexists(array.dataset(), "image_nr_low") > 0) return true;
  Links links;
  array.list_links(resolver, links);
  const auto holder =
      std::ranges::find(links.files, true, &decltype(links.files)::value_type::second);
  if (holder == links.files.end() || !is_hdf5(File::open_input(holder->first))) return false;
  const auto creator = hdf5::read_text_attribute(hdf5::open_input(holder->first), "creator");
  return !creator.empty() && to_lower(creator.front()).starts_with("lima");
}

std::optional<std::size_t> channel_axis(hid_t group, Array& array, const Resolver& resolver) {
  const hdf5::Extent& extent = array.extent();
  if (extent.size() < 4) return std::nullopt;
  const std::vector<std::string> names = axis_names(group, array.dataset());
  for (std::size_t axis = 0; axis < std::min(names.size(), extent.size() - 2); ++axis) {
    if (names_channels(names[axis])) return axis;
  }
  const std::size_t last_leading = extent.size() - 3;
  if (hdf5::read_texts(group, "channel").size() == extent[last_leading]) return last_leading;
  if (extent.size() == 4 && is_from_detector(array, resolver)) return 1;
  return std::nullopt;
}

}  // namespace

std::optional<Channel> choose_channel(const Hdf5File& file, Array& array, const Resolver& resolver,
                                      std::optional<std::size_t> asked) {
  const hdf5::Handle group =
      hdf5::try_open(file.handle, hdf5::parent_of(array.origin().path) + "/");
  const std::optional<std::size_t> axis = channel_axis(group, array, resolver);
  if (!axis) {
    if (!asked) return std::nullopt;
    // A data file that has left its master has the axis, but not the metadata that names it.
    if (array.extent().size() != 4)
      fail("{}: has no channel axis for --channel to choose from", array.name());
  }
  Channel channel{axis.value_or(1), asked.value_or(0), ""};
  const std::size_t count = array.extent()[channel.axis];
  const std::vector<std::string> names = hdf5::read_texts(group, "channel");
  if (channel.index >= count || (!asked && count > 1)) {
    std::string choices;
    for (std::size_t i = 0; i < names.size(); ++i)
      choices += fmt::format("; {} is {}", i, excerpt(names[i]));
    fail("{}: has {}; choose one with --channel, counting from 0{}", array.name(),
         count_of(count, "channel"), choices);
  }
  if (channel.index < names.size()) channel.name = names[channel.index];
  return channel;
}

}  // namespace ringfold
