#include "input/images/image_stack.hpp"

#include <cmath>
#include <filesystem>
#include <utility>

#include "codec/packed_file.hpp"
#include "input/counters/written_number.hpp"
#include "input/described_sensor.hpp"
#include "input/images/fabio.hpp"
#include "input/images/formats.hpp"
#include "input/images/packed.hpp"
#include "input/suffixes.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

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
  /// `file` is null unless the pages keep it open.
  ImageStack(const std::string& path, SharedFile file, std::string format, Pages pages,
             const StackOptions& options, StackInfo::Reopen reopen = {})
      : file_(std::move(file)),
        name_(std::make_shared<const std::string>(path)),
        format_(std::move(format)),
        pages_(std::move(pages)),
        marks_dummies_(options.marks_dummies) {
    check_frame_shape(pages_.shape, *name_);
    info_ = {*name_, pages_.shape, count_frames(pages_.scan_shape, *name_), pages_.scan_shape, {}};
    info_.reopen = std::move(reopen);
  }

  [[nodiscard]] const StackInfo& info() const override { return info_; }

  FrameSurvey survey(std::size_t index) override {
    const Page page = pages_.page(index);
    return {std::nullopt, page.type, Route::workers, format_, page.filling};
  }

  Frame frame(std::size_t index) override {
    Page page = pages_.page(index);
    Frame frame{PixelLoader{std::move(page.load), 0, std::move(page.open)},
                page.type,
                {file_.get()},
                name_,
                index};
    if (!file_) frame.files.clear();
    frame.filling = page.filling;
    if (!page.dummy || !marks_dummies_) return frame;
    return edited(std::move(frame), [dummy = *page.dummy](PixelType type, ByteSpan pixels) {
      mark_dummies(type, pixels, dummy.first, dummy.second);
    });
  }

  PixelFacts pixel_facts() override {
    return {{}, info_.frames > 0 ? pages_.page(0).limits : ValueLimits{}};
  }

  HeaderItems header(std::size_t index) override {
    const Page page = pages_.page(index);
    return page.header ? page.header() : HeaderItems();
  }

  std::optional<Sensor> sensor() override {
    const HeaderItems items = info_.frames > 0 ? header(0) : HeaderItems();
    const WrittenNumber thickness = read_written_number(items.text_of("sensor_thickness"));
    return described_sensor(items.text_of("sensor_material"), thickness.with_point, thickness.unit);
  }

  void list_links(Links& links) override { links.add(std::filesystem::absolute(*name_), true); }

 private:
  SharedFile file_;
  std::shared_ptr<const std::string> name_;
  std::string format_;
  Pages pages_;
  bool marks_dummies_;
  StackInfo info_;
};

std::unique_ptr<Stack> stack_of_catalogue(const std::string& path, const std::string& format,
                                          const Catalogue& catalogue, const StackOptions& options) {
  return std::make_unique<ImageStack>(
      path, nullptr, format, catalogue(), options,
      [=](const StackOptions& own) { return stack_of_catalogue(path, format, catalogue, own); });
}

}  // namespace

bool is_image_file(const File& file) {
  const Format* format = format_of(file);
  // JSON begins with a brace too.
  return format != nullptr &&
         (format->name != "edf" || file.read_text(0, 4096).find("ByteOrder") != std::string::npos);
}

std::unique_ptr<Stack> open_image_stack(const SharedFile& file, const StackOptions& options) {
  const std::string& path = file->path();
  const SharedFile content = is_packed(file->read_text(0, 4)) ? unpack_file(*file) : file;
  if (content->size_bytes() == 0) throw DamagedData("is empty");
  std::string refusal = "is not an HDF5, TIFF, EDF, CBF, NPY or Fit2D mask file";
  if (const Format* format = format_of(*content)) {
    try {
      const std::string name(format->name);
      if (content == file)
        return std::make_unique<ImageStack>(path, file, name, format->read(file), options);
      return stack_of_catalogue(path, name + ", packed", catalogue_of_packed(content, *format),
                                options);
    } catch (const ForeignVariant& variant) {
      refusal = variant.what();
    }
  } else if (is_hdf5(*content)) {
    throw DamagedData("is an HDF5 file that is packed as a whole; unpack it first");
  } else if (has_native_suffix(path)) {
    // The file is damaged, and fabio would go by its name.
    throw DamagedData(refusal);
  }
  if (!has_fabio()) fail<DamagedData>("{}; {}", refusal, kFabioRemedy);
  try {
    return stack_of_catalogue(path, "fabio", catalogue_by_fabio(path), options);
  } catch (const DamagedData& error) {
    fail<DamagedData>("{}, and {}", refusal, error.what());
  }
}

}  // namespace ringfold
