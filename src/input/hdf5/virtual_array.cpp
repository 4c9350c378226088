#include "input/hdf5/virtual_array.hpp"

#include <algorithm>
#include <set>
#include <tuple>
#include <utility>

#include "base/interruption.hpp"
#include "input/hdf5/mapping.hpp"

namespace ringfold {
namespace {

class VirtualArray final : public Array {
 public:
  VirtualArray(hdf5::Handle dataset, std::string name, hid_t creation)
      : Array(std::move(dataset), std::move(name)), mappings_(creation, this->name()) {
    std::set<std::tuple<std::size_t, std::size_t, std::size_t, std::size_t>> seen;
    for (const Mapping& mapping : mappings_.all()) {
      if (!mapping.target) continue;
      const Rect& rect = mapping.target->rect();
      if (seen.emplace(rect.corner.row, rect.corner.column, rect.shape.rows, rect.shape.columns)
              .second) {
        sensor_.push_back(rect);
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

 private:
  /// False if the mapping is of a form that is not understood.
  bool follow(const Mapping& mapping, const Request& request, const Resolver& resolver,
              Pieces& pieces, std::vector<Rect>& supplied) {
    if (!mapping.target) return false;
    const ImageSelection& target = *mapping.target;
    std::optional<hsize_t> ordinal = target.ordinal_at(request.position);
    const Rect part = intersect(target.rect(), request.region);
    if (!ordinal || part.shape.pixels() == 0) return true;

    hsize_t block = 0;
    if (target.endless() && mapping.numbered()) {
      block = *ordinal / target.images_per_block();
      *ordinal %= target.images_per_block();
    }
    const std::shared_ptr<Array> source =
        resolver.sources.open(*file(), mapping.source_name(block));
    const auto selection =
        mapping.whole_source ? ImageSelection::of_extent(source->extent()) : mapping.source;
    if (!selection || selection->rect().shape != target.rect().shape) return false;
    const Rect region = part.moved(target.rect().corner, selection->rect().corner);
    if (source->extent().size() != selection->leading_axes().size() + 2 ||
        intersect(region, {{}, source->image_shape()}).shape != region.shape) {
      fail("its source {} has another shape than the mapping says", source->name());
    }
    const std::optional<hdf5::Extent> position = selection->position_of(*ordinal);
    if (!position ||
        !std::equal(position->begin(), position->end(), source->extent().begin(), std::less())) {
      fail<MissingData>("its source {} ends before it", source->name());
    }
    source->resolve({*position, region, part.moved(request.region.corner, request.target).corner},
                    resolver, pieces);
    supplied.push_back(part);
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
  /// The rectangles that any image has mapped.
  std::vector<Rect> sensor_;
  bool listing_ = false;
};

}  // namespace

std::shared_ptr<Array> open_virtual_array(hdf5::Handle dataset, std::string name, hid_t creation) {
  return std::make_shared<VirtualArray>(std::move(dataset), std::move(name), creation);
}

}  // namespace ringfold
