#include "result/products/stack_statistics.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "result/products/pattern_group.hpp"

namespace ringfold {
namespace {

/// A part also holds its sums in their exact form, so that merging gives the bits of one job. These
/// are the sum and the sum of squares in two doubles each, the maximum and the count.
using ExactSums = std::array<double, 6>;
constexpr const char* kExactSums = "/entry/shard/stack_sums";

void lay_out_stack(const hdf5::Node& entry, const ResultDescription& description) {
  if (!description.stack_shape) return;
  const auto [rows, columns] = *description.stack_shape;
  const hdf5::Extent extent{rows, columns};
  write_with_plot(
      entry, "stack",
      [&](const hdf5::Node& stack) {
        for (const char* name : {"sum", "max", "variance"})
          writable_array(stack, name, H5T_NATIVE_DOUBLE, extent);
        writable_array(stack, "count", H5T_NATIVE_UINT32, extent)
            .attribute("long_name", "frames in which the pixel is valid");
      },
      [](const hdf5::Node& stack) {
        stack.attribute("signal", "sum").attribute("interpretation", "image");
        stack.attribute("axes", std::vector<std::string>{".", "."});
        stack.attribute("auxiliary_signals", std::vector<std::string>{"max", "variance", "count"});
      });
  if (description.part)
    writable_array(entry, kExactSums, H5T_NATIVE_DOUBLE, {rows, columns, ExactSums().size()});
}

void read_stack(const ResultReader& stored, ResultDescription& description) {
  if (!stored.has("/entry/stack")) return;
  const hdf5::Extent extent = stored.extent("/entry/stack/sum");
  stored.require(extent.size() == 2, "/entry/stack/sum");
  check_frame_shape(description.stack_shape.emplace(extent[0], extent[1]), stored.path());
}

bool has_same_stack(ResultDescription& whole, const ResultDescription& part) {
  return whole.stack_shape == part.stack_shape;
}

class StackFiller final : public Filler {
 public:
  StackFiller(const ResultReader& laid_out, const File& file, std::size_t pixels, bool is_part)
      : file_(file),
        pixels_(pixels),
        sum_(laid_out.offset_of("/entry/stack/sum", pixels * sizeof(double))),
        largest_(laid_out.offset_of("/entry/stack/max", pixels * sizeof(double))),
        variance_(laid_out.offset_of("/entry/stack/variance", pixels * sizeof(double))),
        count_(laid_out.offset_of("/entry/stack/count", pixels * sizeof(std::uint32_t))) {
    if (is_part) exact_ = laid_out.offset_of(kExactSums, pixels * sizeof(ExactSums));
  }

  void copy(const ResultReader& from, std::span<const FrameStatus> /*status*/,
            std::size_t /*first_row*/) override {
    if (!from.has("/entry/stack")) return;
    Buffer<ExactSums> stored(pixels_);
    const std::size_t bytes = pixels_ * sizeof(ExactSums);
    from.file()->read(from.offset_of(kExactSums, bytes),
                      {reinterpret_cast<std::uint8_t*>(stored.data()), bytes});
    copied_.resize(pixels_);
    for (std::size_t pixel = 0; pixel < pixels_; ++pixel) {
      const auto [high, low, squares_high, squares_low, largest, count] = stored[pixel];
      if (!(count >= 0 && count <= std::numeric_limits<std::uint32_t>::max()))
        fail("{}: its sums of the stack are unfinished, or have been altered", from.path());
      copied_[pixel].add(PixelSums{
          {high, low}, {squares_high, squares_low}, largest, static_cast<std::uint64_t>(count)});
    }
  }

  [[nodiscard]] bool needs_totals() const override { return true; }

  void finish(const Totals& totals) override {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const std::vector<PixelSums>& sums = copied_.empty() ? totals.pixels : copied_;
    const auto write_image = [&](std::uint64_t offset, auto value_of) {
      Buffer<decltype(value_of(sums.front()))> image(sums.size());
      std::ranges::transform(sums, image.begin(), value_of);
      file_.write(offset, view_bytes(image));
    };
    write_image(sum_, [](const PixelSums& own) { return own.sum.high; });
    write_image(largest_, [](const PixelSums& own) { return own.count > 0 ? own.largest : kNan; });
    write_image(variance_,
                [](const PixelSums& own) { return own.count > 0 ? own.variance() : kNan; });
    write_image(count_, [](const PixelSums& own) { return static_cast<std::uint32_t>(own.count); });
    if (!exact_) return;
    write_image(*exact_, [](const PixelSums& own) {
      return ExactSums{own.sum.high,    own.sum.low, own.squares.high,
                       own.squares.low, own.largest, static_cast<double>(own.count)};
    });
  }

 private:
  const File& file_;
  std::size_t pixels_;
  /// These are the offsets of the images.
  std::uint64_t sum_;
  std::uint64_t largest_;
  std::uint64_t variance_;
  std::uint64_t count_;
  std::optional<std::uint64_t> exact_;
  /// The sums of the parts that are being merged add up here.
  std::vector<PixelSums> copied_;
};

std::unique_ptr<Filler> open_stack_filler(const ResultReader& laid_out, const File& file,
                                          const ResultDescription& description) {
  if (!description.stack_shape) return nullptr;
  return std::make_unique<StackFiller>(laid_out, file, description.stack_shape->pixels(),
                                       description.part.has_value());
}

}  // namespace

const Product stack_statistics_product{lay_out_stack, read_stack, has_same_stack,
                                       open_stack_filler};

std::map<std::string, LoadedArray> load_stack_images(const ResultReader& stored,
                                                     const ResultDescription& description) {
  std::map<std::string, LoadedArray> images;
  if (!description.stack_shape || stored.is_named_partial()) return images;
  const auto [rows, columns] = *description.stack_shape;
  for (const std::string name : {"sum", "max", "variance", "count"}) {
    images[name] =
        stored.load("/entry/stack/" + name,
                    name == "count" ? PixelType::uint32 : PixelType::float64, {rows, columns});
  }
  return images;
}

void supply_totals(ResultDescription& whole, const Totals& totals, const std::string& first_part) {
  if (!whole.stack_shape && !totals.pixels.empty()) whole.stack_shape = totals.shape;
  const Fields::value_type asked_for{"stack_stats", true};
  if (whole.stack_shape || std::ranges::count(whole.outputs.front().parameters, asked_for) == 0)
    return;
  fail("{}: lacks its statistics of the stack, which ringfold-mpi keeps in memory; run that again",
       first_part);
}

}  // namespace ringfold
