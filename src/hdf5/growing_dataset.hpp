// Adds chunks to a dataset in a closed file of HDF5's earliest format, without the library.
//
// The library leaves a file that is killed in the middle of a flush unreadable, or with SWMR in
// need of h5clear, and it writes chunks one at a time under its global lock. Here any thread writes
// them, and each change to the structure is one write of one page that leaves a valid file.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <set>

#include "platform/file.hpp"

namespace ringfold::hdf5 {

inline constexpr std::size_t kPageBytes = 4096;

/// The file's first page, which holds the superblock and the headers of the growing datasets.
using FileHead = std::array<std::uint8_t, kPageBytes>;

/// Readers refuse whatever lies beyond this address, and a file that is shorter.
void set_end_of_file(FileHead& head, std::uint64_t address);

struct StoredChunk {
  /// This is 0 for one that is absent.
  std::uint64_t offset = 0;
  std::uint32_t size_bytes = 0;
  std::uint32_t skipped_filters = 0;
};

class GrowingDataset {
 public:
  /// Chunks are numbered in row-major order, and only the first two axes may have several.
  struct Grid {
    std::size_t axes;
    std::size_t first_axis_step;
    std::size_t second_axis_chunks;
  };

  /// Throws if the dataset's header is not within `head`, or is of another format.
  GrowingDataset(const FileHead& head, std::uint64_t header_address, Grid grid);

  void add(std::uint64_t number, StoredChunk chunk);

  // These three make the chunks that were added visible, in this order. The end of the file has to
  // be moved between the first two.

  /// `new_page` returns where an aligned page has been written.
  void place_nodes(const std::function<std::uint64_t()>& new_page);
  void write_nodes(const File& file);
  void set_length(FileHead& head, std::uint64_t length) const;

 private:
  /// The index is a B-tree in which each node has a fixed range of chunks, so that none ever
  /// splits.
  static constexpr std::uint64_t kChildren = 64;
  static constexpr std::size_t kLevels = 6;

  struct TreeNode {
    std::uint64_t address = 0;
    std::array<StoredChunk, kChildren> children{};
  };

  struct Level {
    std::map<std::uint64_t, TreeNode> nodes;
    std::set<std::uint64_t> changed;
  };

  [[nodiscard]] Bytes encode(std::size_t level, std::uint64_t number) const;

  Grid grid_;
  std::size_t length_at_ = 0;
  std::size_t root_at_ = 0;
  /// The leaves come first.
  std::array<Level, kLevels> levels_;
};

}  // namespace ringfold::hdf5
