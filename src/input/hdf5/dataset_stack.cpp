#include "input/hdf5/dataset_stack.hpp"

#include <algorithm>
#include <utility>

#include "input/hdf5/channels.hpp"
#include "input/hdf5/detector_groups.hpp"
#include "input/hdf5/pixel_facts.hpp"
#include "input/hdf5/source_cache.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

class DatasetStack final : public Stack {
 public:
  DatasetStack(std::shared_ptr<const Hdf5File> file, std::string path, const StackOptions& options)
      : file_(std::move(file)),
        path_(std::move(path)),
        name_(std::make_shared<const std::string>(file_->name + "::" + path_)),
        array_(Array::open(open_dataset(file_->handle, file_->name, path_), {file_->name, path_})),
        resolver_{sources_, options.fill_is_data},
        applies_frame_masks_(options.applies_frame_masks) {
    const hdf5::Extent& extent = array_->extent();
    if (extent.size() < 2) fail("{}: has fewer than two axes, so it holds no image", *name_);
    info_ = {*name_, array_->image_shape(), 1, {}, {}};
    check_frame_shape(info_.shape, *name_);
    channel_ = choose_channel(*file_, *array_, resolver_, options.channel);
    for (std::size_t axis = 0; axis + 2 < extent.size(); ++axis) {
      if (!channel_ || channel_->axis != axis) info_.scan_shape.push_back(extent[axis]);
    }
    info_.frames = count_frames(info_.scan_shape, *name_);
    hdf5::Extent largest(extent.size());
    H5Sget_simple_extent_dims(hdf5::Handle(H5Dget_space(array_->dataset())), nullptr,
                              largest.data());
    info_.fixed_length = largest == extent;
    const auto first = hdf5::read_count_attribute(array_->dataset(), "image_nr_low");
    const auto last = hdf5::read_count_attribute(array_->dataset(), "image_nr_high");
    if (first && last && *first <= *last && *last <= limits::kFrames)
      info_.image_numbers = {*first, *last};
  }

  [[nodiscard]] const StackInfo& info() const override { return info_; }

  FrameSurvey survey(std::size_t index) override {
    FrameSurvey survey;
    auto fault = fault_of([&] { survey = survey_pieces(pieces_of(index), info_.shape); });
    survey.fault = std::move(fault);
    return survey;
  }

  Frame frame(std::size_t index) override {
    Frame frame;
    auto fault = fault_of([&] {
      std::vector<Pieces> masks;
      frame =
          frame_from_pieces(pieces_of(index, applies_frame_masks_ ? &masks : nullptr), info_.shape);
      frame = with_masks_applied(std::move(frame), std::move(masks), info_.shape);
    });
    if (fault) frame.content = std::move(*fault);
    frame.source = name_;
    frame.index_in_source = index;
    return frame;
  }

  void list_links(Links& links) override { array_->list_links(resolver_, links); }

  PixelFacts pixel_facts() override { return read_pixel_facts(*array_, resolver_, channel_); }

  std::optional<Sensor> sensor() override { return read_sensor(*array_); }

  std::vector<std::uint8_t> unmapped_pixels() override {
    const std::vector<Rect>& mapped = mapped_rects();
    if (mapped.empty() || covered_pixels(mapped) == info_.shape.pixels()) return {};
    std::vector<std::uint8_t> unmapped(info_.shape.pixels(), 1);
    for (const Rect& rect : mapped) {
      for (std::size_t row = rect.corner.row; row < rect.end_row(); ++row) {
        std::fill_n(&unmapped[row * info_.shape.columns + rect.corner.column], rect.shape.columns,
                    0);
      }
    }
    return unmapped;
  }

 private:
  Pieces resolve(std::size_t index, std::vector<Pieces>* masks = nullptr) {
    const hdf5::Extent& extent = array_->extent();
    hdf5::Extent position(extent.size() - 2);
    for (std::size_t axis = position.size(); axis-- > 0;) {
      const bool is_channel = channel_ && channel_->axis == axis;
      position[axis] = is_channel ? channel_->index : index % extent[axis];
      if (!is_channel) index /= extent[axis];
    }
    Pieces pieces;
    const Request request{position, {{}, info_.shape}, {}};
    Resolver resolver = resolver_;
    resolver.frame_masks = masks;
    array_->resolve(request, resolver, pieces);
    resolve_frame_masks(*array_, request, resolver);
    if (pieces.empty()) throw MissingData("no source is mapped to it");
    return pieces;
  }

  /// What the first readable frame covers. The rest is masked for all frames.
  const std::vector<Rect>& mapped_rects() {
    if (mapped_) return *mapped_;
    Pieces pieces;
    for (std::size_t index = 0; index < info_.frames && pieces.empty(); ++index) {
      fault_of([&] { pieces = resolve(index); });
    }
    return mapped_.emplace(targets_of(pieces));
  }

  Pieces pieces_of(std::size_t index, std::vector<Pieces>* masks = nullptr) {
    Pieces pieces = resolve(index, masks);
    std::vector<Rect> targets = targets_of(pieces);
    const std::size_t covered = covered_pixels(targets);
    if (covered == info_.shape.pixels()) return pieces;
    targets.insert(targets.end(), mapped_rects().begin(), mapped_rects().end());
    if (covered < covered_pixels(targets)) throw MissingData("no source is mapped to a part of it");
    return pieces;
  }

  std::shared_ptr<const Hdf5File> file_;
  std::string path_;
  std::shared_ptr<const std::string> name_;
  std::shared_ptr<Array> array_;
  SourceCache sources_;
  Resolver resolver_;
  bool applies_frame_masks_;
  StackInfo info_;
  std::optional<Channel> channel_;
  std::optional<std::vector<Rect>> mapped_;
};

}  // namespace

std::unique_ptr<Stack> open_dataset_stack(std::shared_ptr<const Hdf5File> file,
                                          const std::string& path, const StackOptions& options) {
  return std::make_unique<DatasetStack>(std::move(file), path, options);
}

}  // namespace ringfold
