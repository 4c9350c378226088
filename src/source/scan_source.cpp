#include "source/scan_source.hpp"

#include "source/file_source.hpp"
#include "source/growing_source.hpp"
#include "source/iterated_source.hpp"

namespace ringfold {

std::unique_ptr<ScanSource> open_source(const Settings& job, const Scan& scan,
                                        CalibrationCache& calibrations) {
  if (scan.may_grow) return std::make_unique<GrowingSource>(job, scan, calibrations);
  if (!scan.error.empty()) throw Error(scan.error);
  const auto feed = job.attachments.feeds.find(job.modules.front().files.inputs.front());
  if (feed != job.attachments.feeds.end() && feed->second->is_open_ended)
    return std::make_unique<IteratedSource>(settings_for(job, scan), calibrations);
  return std::make_unique<FileSource>(settings_for(job, scan), calibrations);
}

}  // namespace ringfold
