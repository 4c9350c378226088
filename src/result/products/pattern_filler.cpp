#include "result/products/pattern_filler.hpp"

#include <algorithm>
#include <limits>

#include "engine/scaling.hpp"
#include "platform/arithmetic.hpp"
#include "platform/interruption.hpp"
#include "platform/parallel.hpp"
#include "result/memory_file_mapping.hpp"
#include "result/products/pattern_group.hpp"

namespace ringfold {
namespace {

/// Rows are gathered into writes of this size, which leave the cache as they are copied.
constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
constexpr std::size_t kCopyBytes = std::size_t{4} << 20;

/// Describes one array that holds a row for each frame.
struct RowArray {
  std::size_t output;
  bool holds_errors;
  /// A zigzag map has arrays of its own, in the order of ScanRecord::place_in_map.
  bool in_map_order;
  std::uint64_t offset;
};

class PatternFiller final : public Filler {
 public:
  PatternFiller(const ResultReader& laid_out, const File& file,
                const ResultDescription& description)
      : file_(file), description_(description), scan_(description.scan), mapping_(file) {
    for (std::size_t i = 0; i < description.outputs.size(); ++i) {
      const OutputDescription& output = description.outputs[i];
      const std::size_t bytes = description.rows * output.bins() * sizeof(float);
      for (const bool in_map : {false, true}) {
        if (in_map && !scan_.zigzag) continue;
        const std::string group = output.entry_path() + (in_map ? "/map/" : "/data/");
        arrays_.push_back({i, false, in_map, laid_out.offset_of(group + "I", bytes)});
        if (output.has_errors)
          arrays_.push_back({i, true, in_map, laid_out.offset_of(group + "I_errors", bytes)});
        status_arrays_.push_back(
            {i, false, in_map, laid_out.offset_of(group + "frame_status", description.rows)});
      }
    }
  }

  void blank(std::size_t threads) override {
    std::vector<float> block;
    for (const RowArray& array : arrays_) {
      const std::size_t values = description_.rows * output_of(array).bins();
      if (values <= kMostValuesFilledAtOnce) continue;
      // The storage is claimed first, so that a disk which is too small shows at once.
      if (block.empty()) file_.reserve();
      block.resize(std::size_t{1} << 19, std::numeric_limits<float>::quiet_NaN());
      const auto fill = [&](std::size_t number) {
        const std::size_t first = number * block.size();
        const ByteView bytes = view_bytes(block.data(), std::min(block.size(), values - first));
        const std::uint64_t start = array.offset + first * sizeof(float);
        if (!mapping_.write(start, bytes.size(),
                            [&](std::uint8_t* place) { std::ranges::copy(bytes, place); }))
          file_.write(start, bytes);
      };
      parallel_for(divide_up(values, block.size()), file_.in_memory() ? threads : 1, fill);
    }
  }

  void write(const Batch& batch, const Sums& sums) override {
    for (const RowArray& array : arrays_) write_rows(array, batch, sums);
  }

  void copy(const ResultReader& from, std::span<const FrameStatus> status,
            std::size_t first_row) override {
    for (const RowArray& array : arrays_) copy_rows(array, from, status, first_row);
  }

  void record(std::span<const FrameStatus> status, std::size_t first_row,
              std::size_t end_row) override {
    // A resume trusts the first array, so that is written once all the others are durable.
    for (const RowArray& array : std::span(status_arrays_).subspan(1))
      write_status(array, status, first_row, end_row);
    if (status_arrays_.size() > 1) file_.make_durable();
    write_status(status_arrays_.front(), status, first_row, end_row);
  }

 private:
  [[nodiscard]] const OutputDescription& output_of(const RowArray& array) const {
    return description_.outputs[array.output];
  }

  [[nodiscard]] std::size_t place_of(const RowArray& array, std::size_t row) const {
    return array.in_map_order ? scan_.place_in_map(row) : row;
  }

  void fill_row(const RowArray& array, const Batch& batch, const Sums& sums, std::size_t frame,
                std::span<float> row) const {
    const OutputDescription& output = output_of(array);
    const Scaling scaling{output.normalization * batch.frames[frame].monitor, output.empty};
    if (batch.frames[frame].fault() != nullptr) {
      std::ranges::fill(row, std::numeric_limits<float>::quiet_NaN());
    } else if (array.holds_errors) {
      fill_errors(sums.of(frame, array.output),
                  sums.reduction.patterns[array.output].least_variances(), scaling, row);
    } else {
      fill_intensities(sums.of(frame, array.output), scaling, row);
    }
  }

  void write_rows(const RowArray& array, const Batch& batch, const Sums& sums) const {
    const std::size_t bins = output_of(array).bins();
    const std::size_t row_bytes = bins * sizeof(float);
    thread_local Buffer<float> gathered;
    gathered.clear();
    for (std::size_t frame = 0; frame < batch.frames.size(); ++frame) {
      const std::size_t place = place_of(array, batch.frames[frame].row);
      const auto fill_in_place = [&](std::uint8_t* row) {
        fill_row(array, batch, sums, frame, {reinterpret_cast<float*>(row), bins});
      };
      if (row_bytes >= kWriteBytes && array.offset % sizeof(float) == 0 &&
          mapping_.write(array.offset + place * row_bytes, row_bytes, fill_in_place)) {
        continue;
      }
      gathered.resize(gathered.size() + bins);
      fill_row(array, batch, sums, frame, std::span(gathered).last(bins));
      const ByteView bytes = view_bytes(gathered);
      const bool next_follows = frame + 1 < batch.frames.size() &&
                                place_of(array, batch.frames[frame + 1].row) == place + 1;
      if (next_follows && bytes.size() < kWriteBytes) continue;
      const std::uint64_t start = array.offset + (place + 1) * row_bytes - bytes.size();
      file_.write(start, bytes);
      if (bytes.size() >= kWriteBytes) file_.start_storing(start, bytes.size());
      gathered.clear();
    }
  }

  void copy_rows(const RowArray& array, const ResultReader& from,
                 std::span<const FrameStatus> status, std::size_t first_row) const {
    const OutputDescription& output = output_of(array);
    const std::size_t row_bytes = output.bins() * sizeof(float);
    const std::string name =
        output.entry_path() + (array.holds_errors ? "/data/I_errors" : "/data/I");
    const std::uint64_t source = from.offset_of(name, from.extent(name).at(0) * row_bytes);
    const std::shared_ptr<const File> file = from.file();
    const std::size_t most_rows = array.in_map_order ? 1 : divide_up(kCopyBytes, row_bytes);
    Bytes bytes;
    for (std::size_t row = 0, end = 0; row < status.size(); row = std::max(end, row + 1)) {
      check_interruption();
      const std::size_t limit = std::min(status.size(), row + most_rows);
      for (end = row; end < limit && status[end] != FrameStatus::pending;) ++end;
      bytes.resize((end - row) * row_bytes);
      file->read(source + row * row_bytes, bytes);
      file_.write(array.offset + place_of(array, first_row + row) * row_bytes, bytes);
    }
  }

  void write_status(const RowArray& array, std::span<const FrameStatus> status,
                    std::size_t first_row, std::size_t end_row) const {
    const std::size_t line = array.in_map_order ? scan_.shape.back() : 1;
    first_row = first_row / line * line;
    std::vector<FrameStatus> stretch(round_up(end_row, line) - first_row);
    for (std::size_t i = 0; i < stretch.size(); ++i)
      stretch[i] = status[place_of(array, first_row + i)];
    file_.write(array.offset + first_row, view_bytes(stretch));
  }

  const File& file_;
  const ResultDescription& description_;
  const ScanRecord& scan_;
  MemoryFileMapping mapping_;
  std::vector<RowArray> arrays_;
  std::vector<RowArray> status_arrays_;
};

}  // namespace

std::unique_ptr<Filler> open_pattern_filler(const ResultReader& laid_out, const File& file,
                                            const ResultDescription& description) {
  return std::make_unique<PatternFiller>(laid_out, file, description);
}

}  // namespace ringfold
