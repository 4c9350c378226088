#include "job/calibration_cache.hpp"

#include <libdeflate.h>

#include <algorithm>
#include <utility>

namespace ringfold {
namespace {

Calibration::Checksums checksums_of(const PoniFile& poni, const Corrections& corrections) {
  Calibration::Checksums checksums{checksum(view_bytes(poni.text + poni.linked_content)), {}, 0};
  const auto add = [&](const char* name, Fingerprint::Subject subject, ByteView bytes) {
    if (!bytes.empty()) checksums.images.push_back({name, subject, checksum(bytes)});
  };
  add("mask", Fingerprint::Subject::mask, corrections.masked);
  add("flat", Fingerprint::Subject::flat, view_bytes(corrections.flat));
  add("absorption", Fingerprint::Subject::absorption, view_bytes(corrections.absorption));
  add("dark", Fingerprint::Subject::dark, view_bytes(corrections.dark));
  checksums.masked_pixels = corrections.masked.size() -
                            static_cast<std::size_t>(std::ranges::count(corrections.masked, 0));
  return checksums;
}

}  // namespace

std::string checksum(ByteView bytes) {
  return fmt::format("crc32:{:08x}", libdeflate_crc32(0, bytes.data(), bytes.size()));
}

std::shared_ptr<const Calibration> CalibrationCache::get(const Settings& settings,
                                                         std::vector<FrameFacts> frames) {
  const auto alike = [](const FrameFacts& left, const FrameFacts& right) {
    return left.shape == right.shape && left.mask == right.mask && left.sensor == right.sensor;
  };
  if (latest_ && std::ranges::equal(frames, frames_, alike)) return latest_;
  auto made = std::make_shared<Calibration>();
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const ModuleSettings& own = settings.modules[i];
    made->modules.push_back(calibrate(settings, own, frames[i], made->findings));
    made->checksums.push_back(checksums_of(own.poni, made->modules.back().corrections));
  }
  if (settings.options.background)
    made->backgrounds = read_backgrounds(settings, made->modules, made->findings);
  frames_ = std::move(frames);
  return latest_ = std::move(made);
}

bool CalibrationCache::checks_orientation(const Settings& settings) const {
  return !settings.options.no_geometry_check && orientation_checks_left_ > 0;
}

void CalibrationCache::check_orientation(const Settings& settings,
                                         const std::vector<FrameSample>& samples) {
  if (orientation_refusal_) std::rethrow_exception(orientation_refusal_);
  if (!checks_orientation(settings) || samples.front().frames.empty()) return;
  bool is_shown = true;
  try {
    for (std::size_t i = 0; i < samples.size(); ++i)
      is_shown &= ringfold::check_orientation(settings, settings.modules[i], latest_->modules[i],
                                              latest_->findings, samples[i], frames_[i].name);
  } catch (const Error&) {
    orientation_refusal_ = std::current_exception();
    throw;
  }
  orientation_checks_left_ = is_shown ? 0 : orientation_checks_left_ - 1;
}

}  // namespace ringfold
