// Scans whose frames have one shape and one mask share their calibration, and so their plans.
#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "job/background.hpp"
#include "job/calibration.hpp"

namespace ringfold {

/// Returns "crc32:" and eight digits.
std::string checksum(ByteView bytes);

/// Holds the geometry, the mask and the corrections of each of a job's detectors.
struct Calibration {
  struct ImageChecksum {
    const char* name;
    Fingerprint::Subject subject;
    std::string sum;
  };
  struct Checksums {
    std::string poni;
    /// Only the images that the geometry has are listed.
    std::vector<ImageChecksum> images;
    std::size_t masked_pixels = 0;
  };

  std::vector<Module> modules;
  std::vector<Checksums> checksums;
  Findings findings;
  /// There is one for each output, or none.
  std::vector<Background> backgrounds;
};

/// It serves settings that differ in their inputs and their output alone.
class CalibrationCache {
 public:
  /// `frames` are those of each geometry.
  std::shared_ptr<const Calibration> get(const Settings& settings, std::vector<FrameFacts> frames);

  /// Scans are held against the geometry until one has shown that it is right, or some have failed
  /// to tell.
  [[nodiscard]] bool checks_orientation(const Settings& settings) const;
  /// Takes a sample for each geometry. Once one scan is refused, so are the later ones.
  void check_orientation(const Settings& settings, const std::vector<FrameSample>& samples);

 private:
  std::size_t orientation_checks_left_ = 16;
  std::exception_ptr orientation_refusal_;
  std::vector<FrameFacts> frames_;
  std::shared_ptr<const Calibration> latest_;
};

}  // namespace ringfold
