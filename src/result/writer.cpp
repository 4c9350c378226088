#include "result/writer.hpp"

#include <algorithm>

#include "result/nxazint.hpp"

namespace ringfold {

ResultWriter::ResultWriter(const std::string& path, const File& file, ResultDescription description)
    : file_(file), description_(std::move(description)) {
  const ResultReader laid_out(path);
  for (const Product* product : products()) {
    if (product->open == nullptr) continue;
    if (auto filler = product->open(laid_out, file, description_))
      fillers_.push_back(std::move(filler));
  }
  status_ =
      laid_out.status_in(description_.outputs.front().entry_path() + "/data", {description_.rows});
}

std::unique_ptr<ResultWriter> ResultWriter::lay_out(const std::string& path, const File& file,
                                                    ResultDescription description,
                                                    std::size_t threads) {
  lay_out_nxazint(path, description);
  auto writer = std::make_unique<ResultWriter>(path, file, std::move(description));
  for (const auto& filler : writer->fillers_) filler->blank(threads);
  return writer;
}

bool ResultWriter::needs_totals() const {
  return std::ranges::any_of(fillers_, &Filler::needs_totals);
}

void ResultWriter::accept(const Batch& batch, const Sums& sums) {
  for (const auto& filler : fillers_) filler->write(batch, sums);
  const std::scoped_lock lock(mutex_);
  for (const Frame& frame : batch.frames) {
    // A frame that cannot be read may yet become readable while its file is being written.
    if (!description_.following || frame.fault() == nullptr)
      unrecorded_.emplace_back(frame.row, frame.status());
  }
}

void ResultWriter::copy_rows(const ResultReader& from, std::span<const FrameStatus> status,
                             std::size_t first_row) {
  for (const auto& filler : fillers_) filler->copy(from, status, first_row);
  const std::scoped_lock lock(mutex_);
  for (std::size_t row = 0; row < status.size(); ++row)
    unrecorded_.emplace_back(first_row + row, status[row]);
}

void ResultWriter::checkpoint() {
  std::vector<std::pair<std::size_t, FrameStatus>> written;
  {
    const std::scoped_lock lock(mutex_);
    written.swap(unrecorded_);
  }
  if (written.empty()) return;
  file_.make_durable();
  for (const auto& [row, status] : written) status_[row] = status;
  const auto [first, last] = std::ranges::minmax(written);
  for (const auto& filler : fillers_) filler->record(status_, first.first, last.first + 1);
}

void ResultWriter::finish(const Totals& totals) {
  for (const auto& filler : fillers_) filler->finish(totals);
}

}  // namespace ringfold
