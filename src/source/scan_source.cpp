#include "source/scan_source.hpp"

#include "source/file_source.hpp"
#include "source/growing_source.hpp"

namespace ringfold {

std::unique_ptr<ScanSource> open_source(const Settings& job, const Scan& scan,
                                        CalibrationCache& calibrations) {
  if (scan.may_grow) return std::make_unique<GrowingSource>(job, scan, calibrations);
  if (!scan.error.empty()) throw Error(scan.error);
  return std::make_unique<FileSource>(settings_for(job, scan), calibrations);
}

}  // namespace ringfold
