#include "input/hdf5/virtual_array.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "input/hdf5/endless_mapping.hpp"
#include "input/hdf5/mapping.hpp"
#include "input/hdf5/pixel_facts.hpp"
#include "platform/interruption.hpp"

namespace ringfold {
namespace {

bool lies_within(const Rect& rect, Shape shape) {
  return intersect(rect, {{}, shape}).shape == rect.shape;
}

class VirtualArray final : public Array {
 public:
  VirtualArray(hdf5::Handle dataset, std::string name, hid_t creation)
      : Array(std::move(dataset), std::move(name)),
        mappings_(creation, this->name()),
        library_length_(extent().empty() ? 0 : extent().front()) {
    std::set<std::tuple<std::size_t, std::size_t, std::size_t, std::size_t>> seen;
    for (const Mapping& mapping : mappings_.all()) {
      if (!mapping.target) continue;
      if (mapping.target->endless())
        lengthen(length_with_all_sources(mapping, *file(), library_length_));
      for (const Placement& tile : mapping.target->onto(*mapping.target)) {
        const auto& [corner, shape] = tile.from;
        if (seen.emplace(corner.row, corner.column, shape.rows, shape.columns).second)
          sensor_.push_back(tile.from);
      }
    }
  }

  void resolve(const Request& request, const Resolver& resolver, Pieces& pieces) override {
    const Resolver inner = resolver.deeper(name());
    const std::vector<const Mapping*> mappings = mappings_.near(request.position);
    const std::size_t earlier = pieces.size();
    std::vector<Rect> supplied;
    for (const Mapping* mapping : mappings) {
      if (follow(*mapping, request, inner, pieces, supplied)) continue;
      pieces.resize(earlier);
      pieces.push_back(leave_to_library(mappings, request, inner));
      return;
    }
    // What no image has is a gap between modules. What only this image lacks is missing.
    std::vector<Rect> due;
    due.reserve(sensor_.size());
    for (const Rect& rect : sensor_) due.push_back(intersect(rect, request.region));
    if (covered_pixels(supplied) < covered_pixels(due)) {
      fail<MissingData>("no source is mapped to {}", supplied.empty() ? "it" : "a part of it");
    }
  }

  PixelType check_complete() override {
    fail("{} is virtual and is mapped in a form other than rectangles, which is not supported",
         name());
  }

  void list_links(const Resolver& resolver, Links& links) override {
    links.add(file()->path(), false);
    // Datasets that lead back to each other would otherwise be walked again at every depth.
    if (std::exchange(listing_, true)) return;
    std::set<SourceName> sources;
    for (const Mapping& mapping : mappings_.all()) sources.merge(source_names(mapping));
    for (const SourceName& source : sources) {
      check_interruption();
      try {
        const Resolver inner = resolver.deeper(name());
        inner.sources.open(*file(), source)->list_links(inner, links);
      } catch (const Error& error) {
        links.missing.insert(error.what());
      }
    }
    listing_ = false;
  }

  void add_source_facts(const Resolver& resolver, const std::optional<Channel>& channel,
                        PixelFacts& facts) override {
    if (std::exchange(listing_, true)) return;
    std::map<SourceName, std::vector<const Mapping*>> users;
    for (const Mapping& mapping : mappings_.all()) {
      for (const SourceName& source : source_names(mapping)) users[source].push_back(&mapping);
    }
    for (const auto& [source_name, mappings] : users) {
      check_interruption();
      std::shared_ptr<Array> source;
      // The frames of a source that cannot be opened are lost anyway.
      if (fault_of([&, own = source_name] {
            source = resolver.deeper(name()).sources.open(*file(), own);
          }) ||
          source->extent().size() < 2)
        continue;
      const PixelFacts own = read_pixel_facts(*source, resolver.deeper(name()),
                                              channel_in(*source, *mappings.front(), channel));
      facts.limits.narrow(own.limits);
      facts.has_frame_masks |= own.has_frame_masks;
      if (!own.mask.empty()) place_mask(own.mask, *source, mappings, facts.mask);
    }
    listing_ = false;
  }

 private:
  /// A mapping may pass its source's channels on, or pick one of them.
  [[nodiscard]] std::optional<Channel> channel_in(const Array& source, const Mapping& mapping,
                                                  const std::optional<Channel>& channel) const {
    if (source.extent().size() == extent().size()) return channel;
    if (!mapping.source || mapping.source->leading_axes().size() != 2) return std::nullopt;
    const AxisSelection& second = mapping.source->leading_axes().back();
    return second.length() == 1 ? std::optional(Channel{1, second.start, ""}) : std::nullopt;
  }

  /// Moves a source's mask to wherever its mappings put its pixels.
  void place_mask(const std::vector<std::uint8_t>& own, const Array& source,
                  const std::vector<const Mapping*>& mappings,
                  std::vector<std::uint8_t>& mask) const {
    mask.resize(image_shape().pixels(), 0);
    std::set<std::array<std::size_t, 6>> placed;
    for (const Mapping* mapping : mappings) {
      // Where images are not selected in a regular way, whole ones are taken to be.
      const auto selection = mapping->target && mapping->source
                                 ? mapping->source
                                 : ImageSelection::of_extent(source.extent());
      const auto target = mapping->target ? mapping->target : ImageSelection::of_extent(extent());
      if (!selection || !target || selection->onto(*target).empty() ||
          !lies_within(selection->bounds(), source.image_shape()) ||
          !lies_within(target->bounds(), image_shape())) {
        fail(
            "{}: the pixel_mask of its source {} cannot follow a mapping that rearranges the "
            "pixels; give --no-detector-mask, and a --mask for these frames",
            name(), source.name());
      }
      for (const auto& [from, to] : selection->onto(*target)) {
        if (!placed
                 .insert({from.corner.row, from.corner.column, to.row, to.column, from.shape.rows,
                          from.shape.columns})
                 .second)
          continue;
        for (std::size_t row = 0; row < from.shape.rows; ++row) {
          const std::uint8_t* flags =
              &own[(from.corner.row + row) * source.image_shape().columns + from.corner.column];
          std::uint8_t* marks = &mask[(to.row + row) * image_shape().columns + to.column];
          for (std::size_t column = 0; column < from.shape.columns; ++column)
            marks[column] |= flags[column];
        }
      }
    }
  }

  std::shared_ptr<Array> open_source(const SourceName& source, const Request& request,
                                     const Resolver& resolver) const {
    try {
      return resolver.sources.open(*file(), source);
    } catch (const Error& error) {
      // The last source of a scan that was aborted is often cut short.
      if (request.position.empty() || request.position.front() < library_length_) throw;
      throw MissingData(error.what());
    }
  }
  /// False if the mapping is of a form that is not understood.
  bool follow(const Mapping& mapping, const Request& request, const Resolver& resolver,
              Pieces& pieces, std::vector<Rect>& supplied) {
    if (!mapping.target) return false;
    const ImageSelection& target = *mapping.target;
    std::optional<hsize_t> ordinal = target.ordinal_at(request.position);
    if (!ordinal || intersect(target.bounds(), request.region).shape.pixels() == 0) return true;

    hsize_t block = 0;
    if (target.endless() && mapping.numbered()) {
      block = *ordinal / target.images_per_block();
      *ordinal %= target.images_per_block();
    }
    const std::shared_ptr<Array> source =
        open_source(mapping.source_name(block), request, resolver);
    const auto selection =
        mapping.whole_source ? ImageSelection::of_extent(source->extent()) : mapping.source;
    const auto placements = selection ? selection->onto(target) : std::vector<Placement>();
    if (!selection || placements.empty()) return false;
    if (source->extent().size() != selection->leading_axes().size() + 2 ||
        !lies_within(selection->bounds(), source->image_shape())) {
      fail("its source {} has another shape than the mapping says", source->name());
    }
    const std::optional<hdf5::Extent> position = selection->position_of(*ordinal);
    if (!position ||
        !std::equal(position->begin(), position->end(), source->extent().begin(), std::less())) {
      fail<MissingData>("its source {} ends before it", source->name());
    }
    for (const Placement& placement : placements) {
      const Rect part = intersect(placement.target(), request.region);
      if (part.shape.pixels() == 0) continue;
      const Request inner{*position, part.moved(placement.to, placement.from.corner),
                          part.moved(request.region.corner, request.target).corner};
      source->resolve(inner, resolver, pieces);
      resolve_frame_masks(*source, inner, resolver);
      supplied.push_back(part);
    }
    return true;
  }

  /// What one source adds to a request, and which of the request's pixels those are.
  struct Contribution {
    std::shared_ptr<Array> source;
    hdf5::Handle in_source;
    hdf5::Handle in_target;
  };

  /// For mappings of any form. Each source is read by itself: through the virtual dataset, HDF5
  /// would give the fill value for one that it failed to open.
  Piece leave_to_library(const std::vector<const Mapping*>& mappings, const Request& request,
                         const Resolver& resolver) {
    const auto box = std::make_shared<hdf5::Handle>(select(request));
    const auto contributions = std::make_shared<std::vector<Contribution>>();
    std::set<PixelType> types;
    hdf5::Handle supplied;
    for (const Mapping* mapping : mappings) {
      // HDF5 counts an endless selection as -1.
      if (H5Sget_select_npoints(mapping->target_space) < 0) {
        fail(
            "{} has an endless mapping that does not consist of whole images, which is not "
            "supported",
            name());
      }
      hdf5::Handle part = within(mapping->target_space, request);
      if (H5Sget_select_npoints(part) == 0) continue;
      const std::shared_ptr<Array> source = resolver.sources.open(*file(), mapping->source_name(0));
      types.insert(source->check_complete());
      if (resolver.frame_masks != nullptr && source->extent().size() >= 2 &&
          !frame_masks_of(*source).empty())
        fail("the masks for each frame of {} cannot follow a mapping that rearranges the pixels",
             source->name());
      contributions->push_back(
          {source, project(*mapping, *source, *box), hdf5::own(H5Scopy(part), name())});
      if (supplied.valid())
        part = hdf5::own(H5Scombine_select(supplied, H5S_SELECT_OR, part), name());
      std::swap(supplied, part);
    }
    if (!supplied.valid() || H5Sget_select_npoints(supplied) < H5Sget_select_npoints(*box)) {
      throw MissingData("no source is mapped to a part of it");
    }
    if (types.size() > 1) fail("the sources of {} differ in type", name());
    const PixelType type = *types.begin();
    return library_piece(request, std::make_shared<Encoding>(Encoding{type, false, {}}),
                         [box, contributions, type](hid_t memory, ByteSpan pixels) {
                           for (const Contribution& part : *contributions) {
                             const hdf5::Handle in_memory = hdf5::own(
                                 H5Sselect_project_intersection(*box, memory, part.in_target),
                                 part.source->name());
                             part.source->read(part.in_source, in_memory, type, pixels);
                           }
                         });
  }

  [[nodiscard]] hdf5::Handle within(hid_t selection, const Request& request) const {
    hdf5::Handle part = hdf5::own(H5Scopy(selection), name());
    const H5S_seloper_t operation =
        H5Sget_select_type(part) == H5S_SEL_ALL ? H5S_SELECT_SET : H5S_SELECT_AND;
    hdf5::check(H5Sselect_hyperslab(part, operation, request.start().data(), nullptr,
                                    request.count().data(), nullptr),
                name());
    return part;
  }

  /// The elements of the source that a mapping puts into `box`.
  static hdf5::Handle project(const Mapping& mapping, const Array& source, hid_t box) {
    const hdf5::Handle space = hdf5::own(H5Dget_space(source.dataset()), source.name());
    const bool same_rank =
        hdf5::extent_of_space(mapping.source_space).size() == source.extent().size();
    if (!mapping.whole_source && same_rank)
      hdf5::check(H5Sselect_copy(space, mapping.source_space), source.name());
    if ((!mapping.whole_source && !same_rank) || H5Sselect_valid(space) <= 0 ||
        H5Sget_select_npoints(space) != H5Sget_select_npoints(mapping.target_space)) {
      fail("its source {} has another shape than the mapping says", source.name());
    }
    return hdf5::own(H5Sselect_project_intersection(mapping.target_space, space, box),
                     source.name());
  }

  [[nodiscard]] std::set<SourceName> source_names(const Mapping& mapping) const {
    std::set<SourceName> names{mapping.source_name(0)};
    if (!mapping.target || !mapping.target->endless() || !mapping.numbered()) return names;
    const AxisSelection& axis = mapping.target->leading_axes().front();
    for (hsize_t block = 1; axis.start + block * axis.stride < extent().front(); ++block) {
      names.insert(mapping.source_name(block));
    }
    return names;
  }

  MappingIndex mappings_;
  /// The length that HDF5 gives it, from the sources that it can open.
  hsize_t library_length_;
  /// The rectangles that any image has mapped.
  std::vector<Rect> sensor_;
  bool listing_ = false;
};

}  // namespace

std::shared_ptr<Array> open_virtual_array(hdf5::Handle dataset, std::string name, hid_t creation) {
  return std::make_shared<VirtualArray>(std::move(dataset), std::move(name), creation);
}

}  // namespace ringfold
