#include "input/hdf5/pixel_facts.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "codec/damaged_data.hpp"
#include "hdf5/read_only_driver.hpp"
#include "input/described_pixels.hpp"
#include "input/hdf5/detector_groups.hpp"
#include "input/image.hpp"
#include "platform/arithmetic.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// The detector's groups, with the subgroups that hold such fields too.
std::vector<DetectorGroup> groups_with_fields(const Array& array,
                                              const std::optional<Channel>& channel) {
  std::vector<DetectorGroup> groups;
  for (const DetectorGroup& group : find_detector_groups(array)) {
    std::vector<std::string> paths{group.path + "/", group.path + "/" + kSpecificGroup + "/"};
    if (channel) paths.push_back(group.path + "/" + channel->name + "_channel/");
    for (const std::string& path : paths) {
      if (H5Iget_type(hdf5::try_open(group.file->handle, path)) == H5I_GROUP)
        groups.push_back({group.file, path});
    }
  }
  return groups;
}

struct StoredMask {
  std::shared_ptr<const Hdf5File> file;
  std::shared_ptr<Array> array;
};

/// Each once, however many links lead to it.
std::vector<StoredMask> open_masks(const std::vector<DetectorGroup>& groups, const Array& frames) {
  std::vector<StoredMask> masks;
  std::set<hdf5::ObjectIdentity> seen{hdf5::identity_of(frames.dataset())};
  for (const auto& [file, path] : groups) {
    for (const std::string& name : hdf5::link_names(hdf5::try_open(file->handle, path))) {
      if (!is_pixel_mask(name)) continue;
      hdf5::Handle dataset = open_dataset(file->handle, file->name, path + name);
      if (seen.insert(hdf5::identity_of(dataset)).second)
        masks.push_back({file, Array::open(std::move(dataset), {file->name, path + name})});
    }
  }
  return masks;
}

std::span<const hsize_t> leading_axes(const Array& array) {
  return std::span(array.extent()).first(array.extent().size() - 2);
}

hsize_t count_images(const Array& array) { return product(leading_axes(array)); }

bool has_same_images(const Array& mask, const Array& frames) {
  return mask.extent().size() >= 2 && mask.image_shape() == frames.image_shape();
}

/// The place of an image's own mask. The masks may have the images' axes, or one axis for all of
/// them, or be shared by the channels of an image. Empty if they are no masks for each image.
std::optional<hdf5::Extent> place_of_mask(const Array& mask, const Array& frames,
                                          std::span<const hsize_t> position) {
  if (!has_same_images(mask, frames) || count_images(mask) == 1) return std::nullopt;
  const std::span axes = leading_axes(frames);
  if (mask.extent() == frames.extent()) return hdf5::Extent(position.begin(), position.end());
  if (leading_axes(mask).size() != 1) return std::nullopt;
  if (count_images(mask) == count_images(frames)) {
    hsize_t index = 0;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      index = index * axes[axis] + position[axis];
    return hdf5::Extent{index};
  }
  if (axes.size() == 2 && count_images(mask) == axes[0] && axes[0] != axes[1])
    return hdf5::Extent{position[0]};
  return std::nullopt;
}

bool is_for_each_frame(const Array& mask, const Array& frames) {
  return place_of_mask(mask, frames, hdf5::Extent(leading_axes(frames).size(), 0)).has_value();
}

void add_mask(const StoredMask& stored, const Array& frames, const std::optional<Channel>& channel,
              PixelFacts& facts) {
  const Array& mask = *stored.array;
  if (is_for_each_frame(mask, frames)) {
    facts.has_frame_masks = true;
    return;
  }
  const bool fits = has_same_images(mask, frames);
  const bool per_channel = fits && channel && count_images(mask) == frames.extent()[channel->axis];
  if (!fits || (count_images(mask) != 1 && !per_channel)) {
    fail(
        "{}: is {}, which does not fit the frames of {} ({}); --no-detector-mask goes on without "
        "it",
        mask.name(), fmt::join(mask.extent(), "x"), frames.name(), fmt::join(frames.extent(), "x"));
  }
  const auto stack = open_dataset_stack(stored.file, mask.origin().path, {std::nullopt, true});
  merge_masks(facts.mask, bad_pixels(load_image(*stack, per_channel ? channel->index : 0)));
}

ValueLimits read_limits(const DetectorGroup& group) {
  const auto number = [&](const char* name) {
    return hdf5::read_number(group.file->handle, group.path + name);
  };
  ValueLimits limits;
  for (const char* name : {kSaturationField, kCutoffField})
    limits.narrow(limits_of_saturation(number(name)));
  if (const auto lowest = number(kUnderloadField); lowest && *lowest < limits.highest)
    limits.lowest = *lowest;
  return limits;
}

}  // namespace

PixelFacts read_pixel_facts(Array& array, const Resolver& resolver,
                            const std::optional<Channel>& channel) {
  PixelFacts facts;
  const std::vector<DetectorGroup> groups = groups_with_fields(array, channel);
  for (const DetectorGroup& group : groups) facts.limits.narrow(read_limits(group));
  for (const StoredMask& mask : open_masks(groups, array)) add_mask(mask, array, channel, facts);
  array.add_source_facts(resolver, channel, facts);
  return facts;
}

const std::vector<std::shared_ptr<Array>>& frame_masks_of(Array& array) {
  if (array.frame_masks) return *array.frame_masks;
  std::vector<std::shared_ptr<Array>> masks;
  for (const StoredMask& mask : open_masks(groups_with_fields(array, std::nullopt), array)) {
    if (is_for_each_frame(*mask.array, array)) masks.push_back(mask.array);
  }
  return array.frame_masks.emplace(std::move(masks));
}

void resolve_frame_masks(Array& array, const Request& request, const Resolver& resolver) {
  if (resolver.frame_masks == nullptr) return;
  for (const std::shared_ptr<Array>& mask : frame_masks_of(array)) {
    const hdf5::Extent position =
        place_of_mask(*mask, array, request.position).value_or(hdf5::Extent());
    Pieces pieces;
    mask->resolve({position, request.region, request.target},
                  {resolver.sources, true, resolver.depth}, pieces);
    if (!pieces.empty()) resolver.frame_masks->push_back(std::move(pieces));
  }
}

Frame with_masks_applied(Frame frame, std::vector<Pieces> masks, Shape shape) {
  for (Pieces& pieces : masks) {
    const Frame mask = frame_from_pieces(std::move(pieces), shape);
    frame.files.insert(frame.files.end(), mask.files.begin(), mask.files.end());
    frame = edited(std::move(frame), [mask, shape](PixelType type, ByteSpan pixels) {
      Frame own = mask;
      Image flags{shape, own.type, Bytes(shape.pixels() * pixel_bytes(own.type))};
      if (!load_pixels(own, flags.pixels))
        fail<DamagedData>("its pixel_mask cannot be read: {}", own.fault()->reason);
      const std::vector<std::uint8_t> bad = bad_pixels(flags);
      visit_pixel_type(type, [&]<class T>(T) {
        auto* values = reinterpret_cast<T*>(pixels.data());
        for (std::size_t i = 0; i < bad.size(); ++i)
          values[i] = bad[i] != 0 ? unmeasured<T>() : values[i];
      });
    });
  }
  return frame;
}

}  // namespace ringfold
