// The Source of a scan whose files are finished.
#pragma once

#include <memory>
#include <optional>

#include "source/batcher.hpp"
#include "source/scan_source.hpp"

namespace ringfold {

class FileSource : public ScanSource {
 public:
  FileSource(Settings settings, CalibrationCache& calibrations)
      : settings_(std::move(settings)), calibrations_(calibrations) {}

  [[nodiscard]] const Settings& settings() const override { return settings_; }
  [[nodiscard]] const Outline& outline() const override { return outline_; }
  News look(std::vector<FrameStatus>& status) override;
  Step next(const Demand& demand) override;

  [[nodiscard]] Reduction describe_frames() override { return rows_->describe_frames(); }
  [[nodiscard]] ResultDescription describe() const override;
  [[nodiscard]] std::vector<const Links*> links() const override { return rows_->links(); }
  [[nodiscard]] Change change_since(const ResultReader& earlier) override;
  void check_unchanged() const override { rows_->watch().check_unchanged(); }

  /// Returns the rows as of the latest look.
  [[nodiscard]] FileRows& rows() const { return *rows_; }

 protected:
  /// Opens the inputs anew, and brings the outline up to date.
  void open(GrowingFiles* growing);
  void close();

  Settings settings_;
  Outline outline_;

 private:
  CalibrationCache& calibrations_;
  std::unique_ptr<FileRows> rows_;
  std::optional<Batcher> batcher_;
};

}  // namespace ringfold
