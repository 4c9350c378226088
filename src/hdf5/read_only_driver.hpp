// The file driver through which HDF5 reads every input, linked files included.
//
// It takes no locks and cannot write. It refuses relative paths, so HDF5 cannot take a file in the
// current folder for a missing link target. And it sees where HDF5 would read a chunk, which finds
// one chunk in logarithmic time in every HDF5 version, with or without a user block; HDF5's own
// calls for that are linear, absent or wrong in one version or another.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "hdf5/handle.hpp"
#include "hdf5/writer_marks.hpp"
#include "platform/file.hpp"

namespace ringfold::hdf5 {

/// Refuses a file whose Writer is alive, and opens any other.
Handle open_input(const std::string& path);

/// Lets calls with these access properties follow links to files that a SWMR writer holds.
void follow_links_to_writers(hid_t access);
/// Returns link access properties that do so.
hid_t link_access();

/// The file that holds `object`, after any links, for reading by offset.
std::shared_ptr<const File> file_of(hid_t object);

/// Who was writing the file of `object` when it was opened.
Writer writer_of(hid_t object);

/// The same for every path to one object.
using ObjectIdentity = std::pair<FileIdentity, std::uint64_t>;
ObjectIdentity identity_of(hid_t object);

struct ChunkAddress {
  std::uint64_t offset;
  std::uint64_t size_bytes;
  /// Bit k is set if the writer skipped filter k for this chunk.
  std::uint32_t skipped_filters;
};

/// The chunk whose first element is at `origin`, or nothing if it was never written.
/// Throws if the dataset's index is damaged.
std::optional<ChunkAddress> locate_chunk(hid_t dataset, std::span<const hsize_t> origin);

/// Why the driver last failed to open a file that exists, since this was last called. HDF5 treats
/// such a source of a virtual dataset as absent, and says nothing.
std::optional<std::string> take_open_failure();

}  // namespace ringfold::hdf5
