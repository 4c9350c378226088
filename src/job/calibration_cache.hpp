// Scans whose frames have one shape and one mask share their calibration, and so their plans.
#pragma once

#include <cstddef>
#include <exception>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "job/calibration.hpp"

namespace ringfold {

/// "crc32:" and eight digits.
std::string checksum(ByteView bytes);

/// Of all of a job's geometries.
struct Calibration {
  struct Checksums {
    std::string poni;
    /// Of those among "mask", "flat", "absorption" and "dark" that there are.
    std::map<std::string, std::string> images;
    std::size_t masked_pixels = 0;
  };

  std::vector<Module> modules;
  std::vector<Checksums> checksums;
  Findings findings;
};

/// For settings that differ in their inputs and their output alone.
class CalibrationCache {
 public:
  /// `frames` are those of each geometry.
  std::shared_ptr<const Calibration> get(const Settings& settings, std::vector<FrameFacts> frames);

  /// Scans are held against the geometry until one has shown that it is right, or some have failed
  /// to tell.
  [[nodiscard]] bool checks_orientation(const Settings& settings) const;
  /// For a scan's samples, one for each geometry. Once one scan is refused, so are the later ones.
  void check_orientation(const Settings& settings, const std::vector<FrameSample>& samples);

 private:
  std::size_t orientation_checks_left_ = 16;
  std::exception_ptr orientation_refusal_;
  std::vector<FrameFacts> frames_;
  std::shared_ptr<const Calibration> latest_;
};

}  // namespace ringfold
