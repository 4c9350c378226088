#include "export/exported_output.hpp"

#include <cmath>
#include <limits>

#include "platform/text.hpp"

namespace ringfold {

std::string ExportedOutput::place() const {
  return name().empty() ? stored.path() : stored.path() + ", output " + excerpt(name());
}

Bins ExportedOutput::read(std::size_t frame) const {
  const std::string data = description.entry_path() + "/data";
  Bins bins{stored.row(data + "/I", frame), {}};
  if (description.has_errors) bins.sigma = stored.row(data + "/I_errors", frame);
  // Where empty bins hold 0, it is the negative zero, which no measurement gives.
  const auto marks_empty = [&](double value) {
    return value == description.empty && (value != 0 || std::signbit(value));
  };
  for (std::size_t bin = 0; bin < description.bins(); ++bin) {
    double& intensity = bins.intensity[bin];
    const double sigma = description.has_errors ? bins.sigma[bin] : intensity;
    if (description.norm[bin] == 0 || !std::isfinite(intensity) || !std::isfinite(sigma) ||
        (marks_empty(intensity) && marks_empty(sigma)))
      intensity = std::numeric_limits<double>::quiet_NaN();
  }
  return bins;
}

}  // namespace ringfold
