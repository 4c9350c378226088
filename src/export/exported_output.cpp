#include "export/exported_output.hpp"

#include <cmath>
#include <limits>

#include "platform/text.hpp"
#include "result/reader.hpp"

namespace ringfold {

std::vector<std::string> ExportedResult::poni_texts() const {
  std::vector<std::string> texts;
  while (const auto* text = std::get_if<std::string>(
             field_named(description.provenance, field_of_geometry("poni", texts.size()))))
    texts.push_back(*text);
  return texts;
}

ExportedResult open_result(const std::string& path) {
  const auto stored = std::make_shared<const ResultReader>(path);
  ResultDescription description = stored->describe_with_record();
  stored->check_finished();
  return {path, std::move(description), stored->status(),
          [stored](const OutputDescription& output, bool errors, std::size_t row) {
            return stored->row(output.entry_path() + (errors ? "/data/I_errors" : "/data/I"), row);
          }};
}

std::string ExportedOutput::place() const {
  return name().empty() ? result.name : result.name + ", output " + excerpt(name());
}

Bins ExportedOutput::read(std::size_t row) const {
  Bins bins{result.read_row(description, false, row), {}};
  if (description.has_errors) bins.sigma = result.read_row(description, true, row);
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
