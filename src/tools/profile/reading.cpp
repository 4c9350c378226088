#include "tools/profile/reading.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <memory>

#include "tools/profile/page_cache.hpp"
#include "tools/profile/timed_loop.hpp"

namespace ringfold::profile {
namespace {

/// The mapping is not kept: a job meets each page once, and so pays for mapping every one.
void copy_from_mapping(const StoredBytes& stored, ByteSpan bytes) {
  const File& file = *stored.file;
  // Touching a page past the end would be fatal.
  if (stored.offset + stored.size > file.size_bytes()) fail("{} was cut short", file.path());
  const std::size_t lead = stored.offset % static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
  void* mapping = ::mmap(nullptr, lead + stored.size, PROT_READ, MAP_SHARED | MAP_POPULATE,
                         file.descriptor(), static_cast<off_t>(stored.offset - lead));
  if (mapping == MAP_FAILED) fail("{}: cannot be mapped: {}", file.path(), errno_text(errno));
  std::memcpy(bytes.data(), static_cast<const std::uint8_t*>(mapping) + lead, stored.size);
  ::munmap(mapping, lead + stored.size);
}

void read_location(const Location& location, Way way, ByteSpan bytes) {
  const StoredBytes& stored = location.stored;
  if (way == Way::offset) {
    stored.file->read(stored.offset, bytes);
  } else if (way == Way::mapping) {
    copy_from_mapping(stored, bytes);
  } else {
    if (!location.dataset) fail("the frames are not in HDF5 chunks");
    std::uint32_t skipped_filters = 0;
    hdf5::check(hdf5::read_stored_chunk(*location.dataset, location.origin, skipped_filters, bytes),
                stored.file->path());
  }
}

}  // namespace

ReadingRun measure_reading(const Sample& sample, Way way, const std::vector<Seat>& seats,
                           Passes passes, double seconds) {
  const std::vector<Location>& locations = sample.locations;
  if (locations.empty()) return {not_measured("only HDF5 knows where these frames lie")};
  std::size_t largest_bytes = 0;
  for (const Location& location : locations)
    largest_bytes = std::max(largest_bytes, location.stored.size);

  std::atomic<std::size_t> next = 0;
  const auto prepare = [&](std::size_t /*thread*/) -> TimedStep {
    return [&, buffer = std::make_shared<Bytes>(largest_bytes, 0)](Rate& rate) {
      const std::size_t number = next++;
      if (passes == Passes::one && number >= locations.size()) return false;
      const Location& location = locations[number % locations.size()];
      read_location(location, way, ByteSpan(*buffer).first(location.stored.size));
      rate.bytes += static_cast<double>(location.stored.size);
      return true;
    };
  };
  const StorageWatch watch;
  Rate rate;
  try {
    rate = way == Way::library ? time_here(seconds, prepare(0))
                               : time_on_threads(seats, seconds, prepare);
  } catch (const Error& error) {
    return {not_measured(error.what())};
  }
  rate.frames = rate.bytes / sample.bytes_per_row();
  rate.source = watch.source_of(rate.bytes);
  return {rate, std::min(next.load(), locations.size())};
}

}  // namespace ringfold::profile
