#include "result/products/pattern_filler.hpp"

#include <algorithm>
#include <limits>

#include "engine/scaling.hpp"
#include "platform/arithmetic.hpp"
#include "platform/interruption.hpp"
#include "platform/memory_file_mapping.hpp"
#include "platform/parallel.hpp"
#include "result/products/pattern_group.hpp"
#include "result/products/sample_correction.hpp"

namespace ringfold {
namespace {

/// Rows are gathered into writes of this size, which leave the cache as they are copied.
constexpr std::size_t kWriteBytes = std::size_t{256} << 10;
constexpr std::size_t kCopyBytes = std::size_t{4} << 20;

/// Describes one array that holds a row for each frame.
struct RowArray {
  std::size_t output;
  bool holds_errors;
  /// A reordered map has arrays of its own, in the order of ScanRecord::place_in_map.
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
      corrections_.emplace_back(output);
      for (const bool in_map : {false, true}) {
        if (in_map && !scan_.has_reordered_map()) continue;
        const std::size_t places = count_places(in_map);
        const std::size_t bytes = places * output.bins() * sizeof(float);
        const std::string group = output.entry_path() + (in_map ? "/map/" : "/data/");
        arrays_.push_back({i, false, in_map, laid_out.offset_of(group + "I", bytes)});
        if (output.has_errors)
          arrays_.push_back({i, true, in_map, laid_out.offset_of(group + "I_errors", bytes)});
        status_arrays_.push_back(
            {i, false, in_map, laid_out.offset_of(group + "frame_status", places)});
      }
    }
    if (!scan_.has_reordered_map()) return;
    rows_in_map_.assign(count_places(true), ScanRecord::kNoPlace);
    for (std::size_t row = 0; row < description.rows; ++row) {
      if (const std::size_t place = scan_.place_in_map(row); place != ScanRecord::kNoPlace)
        rows_in_map_[place] = row;
    }
  }

  void blank(std::size_t threads) override {
    for (const RowArray& array : status_arrays_) {
      if (array.in_map_order)
        write_map_status(array, std::vector<FrameStatus>(description_.rows), 0,
                         rows_in_map_.size());
    }
    std::vector<float> block;
    for (const RowArray& array : arrays_) {
      const std::size_t values = count_places(array.in_map_order) * output_of(array).bins();
      if (values <= kMostValuesFilledAtOnce) continue;
      // The storage is claimed first, so that a disk which is too small shows at once.
      if (block.empty()) file_.reserve();
      use_huge_pages(array.offset, values * sizeof(float), threads);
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

  void use_huge_pages(std::uint64_t offset, std::size_t count, std::size_t threads) const {
    if (!file_.in_memory()) return;
    constexpr std::size_t kStretchBytes = MemoryFileMapping::kStretchBytes;
    const std::uint64_t start = offset / kHugePageBytes * kHugePageBytes;
    const std::size_t bytes = offset + count - start;
    parallel_for(divide_up(bytes, kStretchBytes), threads, [&](std::size_t number) {
      const std::size_t first = number * kStretchBytes;
      mapping_.use_huge_pages(start + first, std::min(kStretchBytes, bytes - first));
    });
  }

  [[nodiscard]] std::size_t count_places(bool in_map) const {
    return in_map ? product(scan_.shape) : description_.rows;
  }

  [[nodiscard]] std::size_t place_of(const RowArray& array, std::size_t row) const {
    return array.in_map_order ? scan_.place_in_map(row) : row;
  }

  void fill_row(const RowArray& array, const Batch& batch, const Sums& sums, std::size_t frame,
                std::span<float> row) const {
    const OutputDescription& output = output_of(array);
    const RowFactors& factors = batch.frames[frame].factors;
    const Scaling scaling{output.normalization * factors.exposure(), output.empty};
    if (batch.frames[frame].fault() != nullptr) {
      std::ranges::fill(row, std::numeric_limits<float>::quiet_NaN());
      return;
    }
    if (array.holds_errors) {
      fill_errors(sums.of(frame, array.output),
                  sums.reduction.patterns[array.output].least_variances(), scaling, row);
    } else {
      fill_intensities(sums.of(frame, array.output), scaling, row);
    }
    corrections_[array.output].apply(factors, sums.of(frame, array.output).normalization(),
                                     array.holds_errors, row);
  }

  void write_rows(const RowArray& array, const Batch& batch, const Sums& sums) const {
    const std::size_t bins = output_of(array).bins();
    const std::size_t row_bytes = bins * sizeof(float);
    thread_local Buffer<float> gathered;
    gathered.clear();
    for (std::size_t frame = 0; frame < batch.frames.size(); ++frame) {
      const std::size_t place = place_of(array, batch.frames[frame].row);
      if (place == ScanRecord::kNoPlace) continue;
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
      if (place_of(array, first_row + row) == ScanRecord::kNoPlace) continue;
      bytes.resize((end - row) * row_bytes);
      file->read(source + row * row_bytes, bytes);
      file_.write(array.offset + place_of(array, first_row + row) * row_bytes, bytes);
    }
  }

  void write_status(const RowArray& array, std::span<const FrameStatus> status,
                    std::size_t first_row, std::size_t end_row) const {
    if (!array.in_map_order) {
      file_.write(array.offset + first_row, view_bytes(&status[first_row], end_row - first_row));
      return;
    }
    std::size_t first_place = rows_in_map_.size();
    std::size_t end_place = 0;
    for (std::size_t row = first_row; row < end_row; ++row) {
      const std::size_t place = scan_.place_in_map(row);
      if (place == ScanRecord::kNoPlace) continue;
      first_place = std::min(first_place, place);
      end_place = std::max(end_place, place + 1);
    }
    write_map_status(array, status, first_place, end_place);
  }

  /// A hole in the map counts as missing.
  void write_map_status(const RowArray& array, std::span<const FrameStatus> status,
                        std::size_t first_place, std::size_t end_place) const {
    std::vector<FrameStatus> stretch;
    for (std::size_t place = first_place; place < end_place; ++place) {
      const std::size_t row = rows_in_map_[place];
      stretch.push_back(row == ScanRecord::kNoPlace ? FrameStatus::missing : status[row]);
    }
    file_.write(array.offset + first_place, view_bytes(stretch));
  }

  const File& file_;
  const ResultDescription& description_;
  const ScanRecord& scan_;
  MemoryFileMapping mapping_;
  std::vector<SampleCorrection> corrections_;
  /// Each place of a reordered map has its row here, or kNoPlace.
  std::vector<std::size_t> rows_in_map_;
  std::vector<RowArray> arrays_;
  std::vector<RowArray> status_arrays_;
};

}  // namespace

std::unique_ptr<Filler> open_pattern_filler(const ResultReader& laid_out, const File& file,
                                            const ResultDescription& description) {
  return std::make_unique<PatternFiller>(laid_out, file, description);
}

}  // namespace ringfold
