#include "output/row_writer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace ringfold {
namespace {

/// Writes the rows of a batch, each stretch of consecutive ones in one call.
void write_rows(const File& file, std::uint64_t offset, const Batch& batch,
                std::span<const float> rows) {
  const std::size_t bins = rows.size() / batch.frames.size();
  for (std::size_t first = 0, end = 1; end <= batch.frames.size(); ++end) {
    if (end < batch.frames.size() && batch.frames[end].row == batch.frames[end - 1].row + 1)
      continue;
    file.write(offset + batch.frames[first].row * bins * sizeof(float),
               view_bytes(rows.subspan(first * bins, (end - first) * bins)));
    first = end;
  }
}

}  // namespace

std::vector<FrameStatus> read_frame_status(const File& file, const RowLayout& layout) {
  std::vector<FrameStatus> status(layout.frames);
  file.read(layout.status_offset, {reinterpret_cast<std::uint8_t*>(status.data()), status.size()});
  return status;
}

RowWriter::RowWriter(const File& file, const RowLayout& layout, float empty)
    : file_(file), layout_(layout), empty_(empty), recorded_(read_frame_status(file, layout)) {}

void RowWriter::accept(const Batch& batch, const Sums& sums) {
  std::vector<float> rows(batch.frames.size() * sums.bins, std::numeric_limits<float>::quiet_NaN());
  const auto write = [&](std::uint64_t offset, auto numerator) {
    for (std::size_t frame = 0; frame < batch.frames.size(); ++frame) {
      if (batch.frames[frame].fault() != nullptr) continue;
      const BinSums<const double> of_frame = sums.of(frame);
      for (std::size_t bin = 0; bin < sums.bins; ++bin) {
        const double normalization = of_frame.normalization[bin];
        rows[frame * sums.bins + bin] =
            normalization == 0 ? empty_
                               : static_cast<float>(numerator(of_frame, bin) / normalization);
      }
    }
    write_rows(file_, offset, batch, rows);
  };
  write(layout_.intensity_offset,
        [](const auto& frame, std::size_t bin) { return frame.signal[bin]; });
  if (layout_.errors_offset) {
    write(*layout_.errors_offset,
          [](const auto& frame, std::size_t bin) { return std::sqrt(frame.variance[bin]); });
  }

  const std::scoped_lock lock(mutex_);
  for (const Frame& frame : batch.frames) unrecorded_.emplace_back(frame.row, frame.status());
}

void RowWriter::checkpoint() {
  std::vector<std::pair<std::size_t, FrameStatus>> written;
  {
    const std::scoped_lock lock(mutex_);
    written.swap(unrecorded_);
  }
  if (written.empty()) return;
  file_.make_durable();
  for (const auto& [row, status] : written) recorded_[row] = status;
  const auto [first, last] = std::ranges::minmax(written);
  file_.write(layout_.status_offset + first.first,
              view_bytes(&recorded_[first.first], last.first - first.first + 1));
}

}  // namespace ringfold
