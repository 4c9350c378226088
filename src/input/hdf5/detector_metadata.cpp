#include "input/hdf5/detector_metadata.hpp"

#include <algorithm>
#include <type_traits>

#include "base/text.hpp"
#include "input/image.hpp"

namespace ringfold {
namespace {

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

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

std::optional<std::size_t> channel_axis(hid_t group, const Array& array) {
  const hdf5::Extent& extent = array.extent();
  if (extent.size() < 4) return std::nullopt;
  const std::vector<std::string> names = axis_names(group, array.dataset());
  for (std::size_t axis = 0; axis < std::min(names.size(), extent.size() - 2); ++axis) {
    if (names_channels(names[axis])) return axis;
  }
  const std::size_t last_leading = extent.size() - 3;
  if (hdf5::read_texts(group, "channel").size() == extent[last_leading]) return last_leading;
  return std::nullopt;
}

bool has_link(hid_t file, const std::string& path) {
  return H5Lexists(file, path.c_str(), H5P_DEFAULT) > 0;
}

/// NeXus keeps bits 16 to 31 for tags, which need not mean that a pixel is bad.
std::vector<std::uint8_t> bad_pixels(const Image& mask) {
  return mask.select([]<class T>(T flags) {
    if constexpr (std::is_integral_v<T> && sizeof(T) >= 4) {
      return (static_cast<std::make_unsigned_t<T>>(flags) & ~std::uint64_t{0xFFFF0000}) != 0;
    } else {
      return flags != 0;
    }
  });
}

}  // namespace

std::string detector_group(const std::string& path) {
  return path.substr(0, path.find('/', 1)) + "/instrument/detector";
}

std::optional<Channel> choose_channel(const Hdf5File& file, const std::string& path,
                                      const Array& array, std::optional<std::size_t> asked) {
  const hdf5::Handle group = hdf5::try_open(file.handle, parent_of(path) + "/");
  const std::optional<std::size_t> axis = channel_axis(group, array);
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

std::vector<std::uint8_t> read_pixel_mask(const std::shared_ptr<const Hdf5File>& file,
                                          const std::string& path, const Array& array,
                                          const std::optional<Channel>& channel,
                                          std::vector<std::string>& warnings) {
  std::vector<std::string> groups{parent_of(path),
                                  parent_of(hdf5::follow_soft_links(file->handle, path))};
  if (channel)
    groups.insert(groups.begin(), detector_group(path) + "/" + channel->name + "_channel");
  groups.insert(groups.end(), {detector_group(path), detector_group(path) + "/detectorSpecific"});

  for (const std::string& group : groups) {
    const std::string mask_path = group + "/pixel_mask";
    if (mask_path == path || !has_link(file->handle, mask_path)) continue;
    const auto stack = open_dataset_stack(file, mask_path, {std::nullopt, true});
    const StackInfo& info = stack->info();
    const bool per_channel = channel && info.frames == array.extent()[channel->axis];
    if (info.shape == array.image_shape() && (info.frames == 1 || per_channel)) {
      return bad_pixels(load_image(*stack, per_channel ? channel->index : 0));
    }
    warnings.push_back(fmt::format("{} is not applied: it holds {} of {}, and the frames are {}",
                                   info.name, count_of(info.frames, "image"), to_string(info.shape),
                                   to_string(array.image_shape())));
    break;
  }
  return {};
}

}  // namespace ringfold
