// Draws the frames of an experiment, with all that a job has to correct.
#pragma once

#include <cstdint>
#include <vector>

#include "geometry/geometry.hpp"
#include "platform/buffer.hpp"
#include "tools/simulate/experiments.hpp"

namespace ringfold {

class ExposurePainter {
 public:
  ExposurePainter(const Experiment& experiment, const Geometry& geometry, Shape shape);

  /// Returns pixels of int32, with -1 in the gaps. Any thread may call this.
  [[nodiscard]] Bytes paint(const Exposure& exposure, std::uint64_t seed, std::size_t number) const;
  /// This is non-zero behind the beamstop.
  [[nodiscard]] const std::vector<std::uint8_t>& mask() const { return mask_; }

 private:
  double wavelength_nm_;
  std::vector<double> q_per_nm_;
  std::vector<double> responses_;
  std::vector<std::uint8_t> gaps_;
  std::vector<std::uint8_t> mask_;
};

}  // namespace ringfold
