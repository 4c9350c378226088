#include "input/images/image_stack.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <utility>

#include "input/images/formats.hpp"

namespace ringfold {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view signature;
  std::string_view name;
  Pages (*read)(const SharedFile&);
};

constexpr auto kFormats = std::to_array<Format>({
    {"II*\0"sv, "tiff", read_tiff},
    {"MM\0*"sv, "tiff", read_tiff},
    {"II+\0"sv, "tiff", read_tiff},
    {"MM\0+"sv, "tiff", read_tiff},
    {"###CBF", "cbf", read_cbf},
    {"\x93NUMPY", "npy", read_npy},
    {"M\0\0\0A\0\0\0S\0\0\0K\0\0\0"sv, "fit2d-mask", read_fit2d_mask},
    {"{", "edf", read_edf},
    {"\n{", "edf", read_edf},
    {"\r\n{", "edf", read_edf},
});

void mark_dummies(PixelType type, ByteSpan pixels, double dummy, double tolerance) {
  visit_pixel_type(type, [&]<class T>(T) {
    // The header's digits stand for the nearest value of the pixels' type.
    const double centre = type == PixelType::float32 ? static_cast<float>(dummy) : dummy;
    for (T& value : std::span(reinterpret_cast<T*>(pixels.data()), pixels.size() / sizeof(T)))
      value = std::abs(static_cast<double>(value) - centre) <= tolerance ? unmeasured<T>() : value;
  });
}

class ImageStack final : public Stack {
 public:
  ImageStack(SharedFile file, const Format& format, const StackOptions& options)
      : file_(std::move(file)),
        name_(std::make_shared<const std::string>(file_->path())),
        format_(format),
        pages_(format.read(file_)),
        marks_dummies_(options.marks_dummies) {
    check_frame_shape(pages_.shape, *name_);
    info_ = {*name_, pages_.shape, count_frames(pages_.scan_shape, *name_), pages_.scan_shape, {}};
  }

  [[nodiscard]] const StackInfo& info() const override { return info_; }

  FrameSurvey survey(std::size_t index) override {
    const Page page = pages_.page(index);
    return {std::nullopt, page.type, Route::workers, std::string(format_.name), page.filling};
  }

  Frame frame(std::size_t index) override {
    Page page = pages_.page(index);
    Frame frame{PixelLoader{std::move(page.load)}, page.type, {file_.get()}, name_, index};
    frame.filling = page.filling;
    if (!page.dummy || !marks_dummies_) return frame;
    return edited(std::move(frame), [dummy = *page.dummy](PixelType type, ByteSpan pixels) {
      mark_dummies(type, pixels, dummy.first, dummy.second);
    });
  }

  PixelFacts pixel_facts() override {
    return {{}, info_.frames > 0 ? pages_.page(0).limits : ValueLimits{}};
  }

  std::optional<std::string> header_value(std::size_t index, std::string_view key) override {
    const Page page = pages_.page(index);
    return page.header_value ? page.header_value(key) : std::nullopt;
  }

  void list_links(Links& links) override { links.add(std::filesystem::absolute(*name_), true); }

 private:
  SharedFile file_;
  std::shared_ptr<const std::string> name_;
  const Format& format_;
  Pages pages_;
  bool marks_dummies_;
  StackInfo info_;
};

}  // namespace

bool is_image_file(const File& file) {
  const std::string start = file.read_text(0, 4096);
  return std::ranges::any_of(kFormats, [&](const Format& format) {
    // JSON begins with a brace too.
    return start.starts_with(format.signature) &&
           (format.name != "edf" || start.find("ByteOrder") != std::string::npos);
  });
}

std::unique_ptr<Stack> open_image_stack(const SharedFile& file, const StackOptions& options) {
  const std::string start = file->read_text(0, 16);
  for (const Format& format : kFormats) {
    if (start.starts_with(format.signature))
      return std::make_unique<ImageStack>(file, format, options);
  }
  if (start.empty()) throw DamagedData("is empty");
  if (start.starts_with("\x1f\x8b") || start.starts_with("BZh"))
    throw DamagedData("is compressed as a whole; unpack it first");
  throw DamagedData("is not an HDF5, TIFF, EDF, CBF, NPY or Fit2D mask file");
}

}  // namespace ringfold
