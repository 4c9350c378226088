#include "source/counted_pixels.hpp"

#include <algorithm>
#include <limits>
#include <span>

#include "source/file_rows.hpp"

namespace ringfold {

CountedFrame counted_pixels(const Settings& settings) {
  CalibrationCache calibrations;
  FileRows source(settings, calibrations);
  const Reduction reduction = source.describe_frames();
  Shape shape;
  for (const Module& module : source.calibration()->modules) shape = stacked(shape, module.shape);
  Frame frame = source.row(0);
  if (frame.limits.negatives == Negatives::watched)
    frame = source.negatives_settler()(std::move(frame));
  const Image stored =
      load_image(frame, reduction.frames_carry_variance ? stacked(shape, shape) : shape);

  Image counted{shape, PixelType::float32, Bytes(shape.pixels() * sizeof(float))};
  const std::span values(reinterpret_cast<float*>(counted.pixels.data()), shape.pixels());
  std::ranges::fill(values, std::numeric_limits<float>::quiet_NaN());
  visit_pixel_type(stored.type, [&]<class T>(T) {
    const PixelRule<T> rule = make_pixel_rule<T>(reduction.invalid_pixels.within(frame.limits));
    const auto* raw = reinterpret_cast<const T*>(stored.pixels.data());
    std::size_t first_row = 0;
    for (const Module& module : source.calibration()->modules) {
      for (std::size_t own = 0; own < module.shape.pixels(); ++own) {
        const std::size_t pixel =
            (first_row + own / module.shape.columns) * shape.columns + own % module.shape.columns;
        if (module.corrections.masked[own] == 0 && rule.valid(raw[pixel]))
          values[pixel] = static_cast<float>(raw[pixel]);
      }
      first_row += module.shape.rows;
    }
  });
  const auto& images = source.calibration()->checksums.front().images;
  const bool has_mask = !images.empty() && images.front().subject == Fingerprint::Subject::mask;
  return {std::move(counted), has_mask ? std::optional(images.front().sum) : std::nullopt};
}

}  // namespace ringfold
