#include "result/row_writer.hpp"

#include <algorithm>
#include <limits>

#include "engine/scaling.hpp"
#include "platform/arithmetic.hpp"
#include "platform/interruption.hpp"

namespace ringfold {
namespace {

/// Rows are gathered into writes of this size, which leave the cache as they are copied.
constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
constexpr std::size_t kCopyBytes = std::size_t{4} << 20;

}  // namespace

std::vector<FrameStatus> read_frame_status(const File& file, const ResultLayout& layout,
                                           std::size_t rows) {
  std::vector<FrameStatus> status(rows);
  file.read(layout.rows.front().status, {reinterpret_cast<std::uint8_t*>(status.data()), rows});
  return status;
}

RowWriter::RowWriter(const File& file, const ResultDescription& description, ResultLayout layout)
    : file_(file),
      description_(description),
      layout_(std::move(layout)),
      mapping_(file),
      recorded_(read_frame_status(file, layout_, description.rows)) {}

void RowWriter::accept(const Batch& batch, const Sums& sums) {
  for (const RowArrays& arrays : layout_.rows) {
    write_rows(arrays, false, batch, sums);
    if (arrays.errors) write_rows(arrays, true, batch, sums);
  }
  const std::scoped_lock lock(mutex_);
  for (const Frame& frame : batch.frames) unrecorded_.emplace_back(frame.row, frame.status());
}

void RowWriter::write_rows(const RowArrays& arrays, bool errors, const Batch& batch,
                           const Sums& sums) const {
  const OutputDescription& output = description_.outputs[arrays.output];
  const Scan& scan = description_.scan;
  const std::size_t bins = output.grid.bins();
  const std::uint64_t offset = errors ? arrays.errors.value_or(0) : arrays.intensity;
  const auto place_of = [&](std::size_t frame) {
    const std::size_t row = batch.frames[frame].row;
    return arrays.in_map_order ? scan.place_in_map(row) : row;
  };
  const auto fill = [&](std::size_t frame, std::span<float> row) {
    if (batch.frames[frame].fault() != nullptr) {
      std::ranges::fill(row, std::numeric_limits<float>::quiet_NaN());
      return;
    }
    const double monitor = scan.monitor ? scan.monitor->values[batch.frames[frame].row] : 1;
    const Scaling scaling{output.normalization * monitor, output.empty};
    const BinSums<const float> own = sums.of(frame, arrays.output);
    if (errors) {
      fill_errors(own, sums.reduction.patterns[arrays.output].least_variances(), scaling, row);
    } else {
      fill_intensities(own, scaling, row);
    }
  };
  const std::size_t row_bytes = bins * sizeof(float);
  thread_local Buffer<float> gathered;
  gathered.clear();
  for (std::size_t frame = 0; frame < batch.frames.size(); ++frame) {
    const auto fill_in_place = [&](std::uint8_t* place) {
      fill(frame, {reinterpret_cast<float*>(place), bins});
    };
    if (row_bytes >= kWriteBytes && offset % sizeof(float) == 0 &&
        mapping_.write(offset + place_of(frame) * row_bytes, row_bytes, fill_in_place)) {
      continue;
    }
    gathered.resize(gathered.size() + bins);
    fill(frame, std::span(gathered).last(bins));
    const ByteView bytes = view_bytes(gathered);
    const bool next_follows =
        frame + 1 < batch.frames.size() && place_of(frame + 1) == place_of(frame) + 1;
    if (next_follows && bytes.size() < kWriteBytes) continue;
    const std::uint64_t start = offset + (place_of(frame) + 1) * row_bytes - bytes.size();
    file_.write(start, bytes);
    if (bytes.size() >= kWriteBytes) file_.start_storing(start, bytes.size());
    gathered.clear();
  }
}

void RowWriter::copy_rows(const StoredRows& from, std::span<const FrameStatus> status,
                          std::size_t first_row) {
  for (const RowArrays& target : layout_.rows) {
    const RowArrays& source =
        *std::ranges::find(from.layout.rows, target.output, &RowArrays::output);
    const std::size_t row_bytes = description_.outputs[target.output].grid.bins() * sizeof(float);
    const std::size_t most_rows = target.in_map_order ? 1 : divide_up(kCopyBytes, row_bytes);
    Bytes bytes;
    for (std::size_t row = 0, end = 0; row < status.size(); row = std::max(end, row + 1)) {
      check_interruption();
      for (end = row; end < std::min(status.size(), row + most_rows);) {
        if (status[end] == FrameStatus::pending) break;
        ++end;
      }
      const std::size_t place =
          target.in_map_order ? description_.scan.place_in_map(first_row + row) : first_row + row;
      bytes.resize((end - row) * row_bytes);
      const auto copy = [&](std::uint64_t source_offset, std::uint64_t target_offset) {
        from.file.read(source_offset + row * row_bytes, bytes);
        file_.write(target_offset + place * row_bytes, bytes);
      };
      copy(source.intensity, target.intensity);
      if (target.errors) copy(source.errors.value_or(0), target.errors.value_or(0));
    }
  }
  const std::scoped_lock lock(mutex_);
  for (std::size_t row = 0; row < status.size(); ++row)
    unrecorded_.emplace_back(first_row + row, status[row]);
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
  // The status that counts goes last, so that a row which a resume skips is done in every array.
  for (const RowArrays& arrays : std::span(layout_.rows).subspan(1))
    write_status(arrays, first.first, last.first + 1);
  if (layout_.rows.size() > 1) file_.make_durable();
  write_status(layout_.rows.front(), first.first, last.first + 1);
}

void RowWriter::write_status(const RowArrays& arrays, std::size_t first_row,
                             std::size_t end_row) const {
  const std::size_t line = arrays.in_map_order ? description_.scan.shape.back() : 1;
  first_row = first_row / line * line;
  std::vector<FrameStatus> status(round_up(end_row, line) - first_row);
  for (std::size_t i = 0; i < status.size(); ++i) {
    const std::size_t place = first_row + i;
    status[i] = recorded_[arrays.in_map_order ? description_.scan.place_in_map(place) : place];
  }
  file_.write(arrays.status + first_row, view_bytes(status));
}

}  // namespace ringfold
