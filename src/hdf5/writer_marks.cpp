#include "hdf5/writer_marks.hpp"

#include <sys/file.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>

namespace ringfold::hdf5 {

// A user block of 512 bytes, or twice that any number of times, may come first.
std::optional<std::uint64_t> find_superblock(const File& file) {
  constexpr std::string_view kSignature = "\x89HDF\r\n\x1a\n";
  const std::uint64_t size = file.size_bytes();
  for (std::uint64_t offset = 0; offset < size; offset = std::max<std::uint64_t>(512, 2 * offset)) {
    if (file.read_text(offset, kSignature.size()) == kSignature) return offset;
  }
  return std::nullopt;
}

Writer writer_of(const File& file) {
  constexpr std::size_t kVersionAt = 8;
  constexpr std::size_t kMarksAt = 11;
  constexpr unsigned kOpenForWriting = 1;
  constexpr unsigned kOpenForSwmr = 4;
  std::array<std::uint8_t, kMarksAt + 1> start{};
  const std::optional<std::uint64_t> offset = find_superblock(file);
  if (!offset || file.read_until_end(*offset, start) < start.size() || start[kVersionAt] < 3)
    return Writer::none;
  if ((start[kMarksAt] & kOpenForSwmr) != 0) return Writer::swmr;
  if ((start[kMarksAt] & kOpenForWriting) == 0) return Writer::none;
  // The mark outlives the writer, but its lock does not. Trying the lock holds up nobody, since
  // HDF5 lets no other writer open a file with this mark.
  if (::flock(file.descriptor(), LOCK_SH | LOCK_NB) != 0)
    return errno == EWOULDBLOCK ? Writer::alive : Writer::gone;
  ::flock(file.descriptor(), LOCK_UN);
  return Writer::gone;
}

}  // namespace ringfold::hdf5
