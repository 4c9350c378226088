#include "input/images/image_stack.hpp"

#include <array>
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

class ImageStack final : public Stack {
 public:
  ImageStack(SharedFile file, const Format& format)
      : file_(std::move(file)),
        name_(std::make_shared<const std::string>(file_->path())),
        format_(format),
        pages_(format.read(file_)) {
    check_frame_shape(pages_.shape, *name_);
    info_ = {*name_, pages_.shape, count_frames(pages_.scan_shape, *name_), pages_.scan_shape, {}};
  }

  [[nodiscard]] const StackInfo& info() const override { return info_; }

  FrameSurvey survey(std::size_t index) override {
    return {std::nullopt, pages_.page(index).type, Route::workers, std::string(format_.name)};
  }

  Frame frame(std::size_t index) override {
    Page page = pages_.page(index);
    return {PixelLoader{std::move(page.load)}, page.type, {file_.get()}, name_, index};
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
  StackInfo info_;
};

}  // namespace

std::unique_ptr<Stack> open_image_stack(const SharedFile& file) {
  const std::string start = file->read_text(0, 16);
  for (const Format& format : kFormats) {
    if (start.starts_with(format.signature)) return std::make_unique<ImageStack>(file, format);
  }
  if (start.empty()) throw DamagedData("is empty");
  if (start.starts_with("\x1f\x8b") || start.starts_with("BZh"))
    throw DamagedData("is compressed as a whole; unpack it first");
  throw DamagedData("is not an HDF5, TIFF, EDF, CBF, NPY or Fit2D mask file");
}

}  // namespace ringfold
