#include "tools/simulate/frame_painter.hpp"

#include <limits>
#include <random>

#include "geometry/detector_surface.hpp"
#include "geometry/unit.hpp"
#include "platform/parallel.hpp"

namespace ringfold {

FramePainter::FramePainter(const Workload& workload, const Geometry& geometry, Shape shape,
                           std::uint64_t seed, std::size_t threads)
    : workload_(workload), seed_(seed), mean_counts_(shape.pixels()) {
  const DetectorSurface surface(geometry, shape, threads);
  const Beam beam(workload.setup.wavelength_m);
  parallel_for(shape.rows, threads, [&](std::size_t row) {
    for (std::size_t column = 0; column < shape.columns; ++column) {
      const double q_per_nm = coordinate::q_per_nm(surface.centre(row, column), beam);
      mean_counts_[row * shape.columns + column] =
          static_cast<float>(mean_count(workload, q_per_nm));
    }
  });
  if (workload.content == Content::liquid) {
    liquid_counts_ = draw_counts(0);
  } else {
    gaps_ = gap_mask(geometry.detector, shape);
  }
}

std::vector<std::uint32_t> FramePainter::draw_counts(std::size_t index) const {
  std::seed_seq seeds{seed_, seed_ >> 32, std::uint64_t{index}};
  std::mt19937_64 random(seeds);
  std::vector<std::uint32_t> counts(mean_counts_.size());
  for (std::size_t pixel = 0; pixel < counts.size(); ++pixel) {
    counts[pixel] = std::poisson_distribution<std::uint32_t>(mean_counts_[pixel])(random);
  }
  return counts;
}

Bytes FramePainter::paint(std::size_t index) const {
  const bool liquid = workload_.content == Content::liquid;
  const std::vector<std::uint32_t> counts = liquid ? liquid_counts_ : draw_counts(index);
  const std::size_t offset = liquid ? index % kLiquidPeriod : 0;
  Bytes frame(counts.size() * pixel_bytes(workload_.type));
  visit_pixel_type(workload_.type, [&]<class T>(T) {
    const T marker = std::is_signed_v<T> ? static_cast<T>(-1) : std::numeric_limits<T>::max();
    auto* pixels = reinterpret_cast<T*>(frame.data());
    for (std::size_t i = 0; i < counts.size(); ++i) pixels[i] = static_cast<T>(counts[i] + offset);
    for (std::size_t i = 0; i < gaps_.size(); ++i) {
      if (gaps_[i] != 0) pixels[i] = marker;
    }
  });
  return frame;
}

}  // namespace ringfold
