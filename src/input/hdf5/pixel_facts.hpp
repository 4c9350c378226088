// What NeXus files say about the pixels of a dataset: masks, and the limits of valid values.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "input/hdf5/array.hpp"

namespace ringfold {

/// From its detector's groups, and from those of its sources if it is virtual.
PixelFacts read_pixel_facts(Array& array, const Resolver& resolver,
                            const std::optional<Channel>& channel);

/// The masks that have an image for each of the array's.
const std::vector<std::shared_ptr<Array>>& frame_masks_of(Array& array);

/// If the resolver collects them, adds the pieces of those masks that go with a request.
void resolve_frame_masks(Array& array, const Request& request, const Resolver& resolver);

/// The frame, with `unmeasured` for each pixel that one of these masks excludes.
Frame with_masks_applied(Frame frame, std::vector<Pieces> masks, Shape shape);

}  // namespace ringfold
