#include "export/output_writer.hpp"

#include <algorithm>

#include "export/axis_conversion.hpp"
#include "export/mean_of_rows.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// Wide enough for names to sort as the numbers do.
std::string padded(std::size_t number, std::size_t count, std::size_t least_digits) {
  return fmt::format("{:0{}}", number, std::max(least_digits, std::to_string(count - 1).size()));
}

}  // namespace

OutputWriter::OutputWriter(const ExportedOutput& output, const ExportOptions& options,
                           const Target& target, std::span<const Row> rows, bool is_only_output)
    : output_(output),
      target_(target),
      rows_(rows),
      is_mean_(options.mean),
      is_lone_file_(target.is_file && is_only_output && files_per_row() == 1 &&
                    (is_mean_ || rows.size() == 1 || target.joins_rows())),
      stem_(target.stem),
      unit_(target.unit_for(output, options)),
      x_(convert_axis(output, unit_)) {
  if (is_lone_file_) return;
  if (!output.name().empty()) stem_ += "_" + output.name();
  // GSAS-II takes any file with one of these in its name for a chi file.
  stem_ = replaced(replaced(stem_, ".chi", "_chi"), ".qchi", "_qchi");
  if (is_mean_ && target.joins_rows()) stem_ += "_mean";
}

bool OutputWriter::is_lost(Row row) const {
  return row && output_.result.status[*row] != FrameStatus::done;
}

Bins OutputWriter::read(Row row) const {
  check_interruption();
  if (is_lost(row)) return {};
  if (row) return output_.read(*row);
  MeanOfRows mean(output_);
  for (const Row& own : rows_) {
    check_interruption();
    if (own && !is_lost(own)) mean.add(*own);
  }
  return mean.result();
}

std::vector<OutputWriter::Row> OutputWriter::written_rows() const {
  if (is_mean_) return {Row()};
  std::vector<Row> rows(rows_.begin(), rows_.end());
  std::erase_if(rows, [&](Row row) { return is_lost(row); });
  return rows;
}

std::size_t OutputWriter::files_per_row() const {
  return target_.text != nullptr ? output_.description.bins() / output_.radial().centres.size() : 1;
}

std::string OutputWriter::title(Row row, std::size_t sector) const {
  if (target_.joins_rows() ? !row : is_lone_file_) return stem_;
  const std::string title =
      stem_ + "_" + (row ? padded(*row, output_.result.status.size(), 5) : "mean");
  return output_.azimuthal() == nullptr || target_.text == nullptr
             ? title
             : title + "_sector" + padded(sector, files_per_row(), 3);
}

std::vector<std::string> OutputWriter::file_names() const {
  if (target_.joins_rows()) return {stem_ + target_.suffix};
  std::vector<std::string> names;
  for (const Row& row : written_rows()) {
    for (std::size_t sector = 0; sector < files_per_row(); ++sector)
      names.push_back(title(row, sector) + target_.suffix);
  }
  return names;
}

void OutputWriter::write_text(Row row, StagedFiles& files, IndexTable* index) {
  const Bins bins = read(row);
  PatternLabel label;
  label.unit = unit_.name;
  if (output_.wavelength_angstrom() > 0) label.wavelength_angstrom = output_.wavelength_angstrom();
  label.with_errors = target_.text->errors != ErrorColumn::never && output_.description.has_errors;
  for (std::size_t sector = 0; sector < files_per_row(); ++sector) {
    const TextPattern pattern = make_pattern(bins, x_, sector, label.with_errors);
    without_error_ += pattern.without_error;
    label.title = title(row, sector);
    const std::string name = label.title + target_.suffix;
    if (pattern.points.empty()) {
      if (blank_++ == 0) first_blank_ = name;
      continue;
    }
    std::optional<double> azimuth;
    if (const Axis* azimuthal = output_.azimuthal()) {
      azimuth = azimuthal->centres[sector];
      label.sector = fmt::format("{} {:.6g}", azimuthal->unit.name, *azimuth);
    }
    files.write(name, target_.text->text(pattern.points, label));
    if (index != nullptr && row) index->add(name, *row, azimuth);
  }
}

void OutputWriter::write_binary(const std::string& name, std::span<const Row> rows,
                                StagedFiles& files) const {
  files.write_by_path(name, [&](const std::string& path) {
    target_.binary->write(path, {output_, unit_, x_, rows, [&](Row row) { return read(row); },
                                 [&](Row row) { return title(row, 0); }});
  });
}

void OutputWriter::write(StagedFiles& files, IndexTable* index) {
  const std::vector<Row> rows = written_rows();
  if (target_.joins_rows()) {
    write_binary(stem_ + target_.suffix, is_mean_ ? std::span(rows) : rows_, files);
    return;
  }
  for (const Row& row : rows) {
    if (target_.text != nullptr) {
      write_text(row, files, index);
      continue;
    }
    const std::string name = title(row, 0) + target_.suffix;
    write_binary(name, {&row, 1}, files);
    if (index != nullptr && row) index->add(name, *row, std::nullopt);
  }
}

void OutputWriter::add_warnings(std::vector<std::string>& warnings) const {
  if (without_error_ > 0) {
    warnings.push_back(fmt::format("{}: left out {} with an intensity but an error of 0",
                                   output_.place(), count_of(without_error_, "point")));
  }
  if (blank_ > 0) {
    warnings.push_back(fmt::format("{}: left out {} without a single point, the first being {}",
                                   output_.place(), count_of(blank_, "pattern"), first_blank_));
  }
}

}  // namespace ringfold
