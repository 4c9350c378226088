// Turns sums into intensities and writes them to their rows, from any thread.
#pragma once

#include <cstddef>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include "engine/sums.hpp"
#include "platform/file.hpp"
#include "result/memory_file_mapping.hpp"
#include "result/result_layout.hpp"

namespace ringfold {

std::vector<FrameStatus> read_frame_status(const File& file, const ResultLayout& layout,
                                           std::size_t rows);

/// Another result with the same outputs.
struct StoredRows {
  const File& file;
  const ResultLayout& layout;
};

class RowWriter final : public Sink {
 public:
  /// `file` and `description` outlive it.
  RowWriter(const File& file, const ResultDescription& description, ResultLayout layout);

  void accept(const Batch& batch, const Sums& sums) override;

  /// Takes the other's rows from its first on, apart from those that `status` calls pending.
  void copy_rows(const StoredRows& from, std::span<const FrameStatus> status,
                 std::size_t first_row);

  /// Makes the rows written so far durable, and only then records their status: a row marked as
  /// done survives a power cut. One thread at a time may call this.
  void checkpoint();

 private:
  void write_rows(const RowArrays& arrays, bool errors, const Batch& batch, const Sums& sums) const;
  void write_status(const RowArrays& arrays, std::size_t first_row, std::size_t end_row) const;

  const File& file_;
  const ResultDescription& description_;
  ResultLayout layout_;
  MemoryFileMapping mapping_;

  /// As in the file.
  std::vector<FrameStatus> recorded_;
  std::mutex mutex_;
  std::vector<std::pair<std::size_t, FrameStatus>> unrecorded_;
};

}  // namespace ringfold
