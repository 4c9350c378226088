#include "input/hdf5/source_cache.hpp"

#include <algorithm>
#include <filesystem>

#include "hdf5/read_only_driver.hpp"

namespace ringfold {
namespace fs = std::filesystem;

namespace {

std::shared_ptr<Array> open_source(const std::string& referrer, const SourceName& source) {
  const std::optional<std::string> found = find_source_file(referrer, source.file);
  if (!found)
    fail<MissingData>("its source file {} is missing",
                      (fs::path(referrer).parent_path() / source.file).string());
  const std::string& path = *found;
  return Array::open(open_dataset(hdf5::open_input(path), path, source.dataset),
                     {path, source.dataset});
}

}  // namespace

std::shared_ptr<Array> SourceCache::open(const File& referrer, const SourceName& source) {
  const auto found = std::ranges::find_if(entries_, [&](const Entry& entry) {
    return entry.source == source && entry.referrer == referrer.path();
  });
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    // Enough for the modules of a tiled detector, and a small share of the descriptors.
    const std::size_t capacity = std::clamp<std::size_t>(descriptor_limit() / 8, 1, 64);
    if (entries_.size() >= capacity) entries_.pop_back();
    Entry entry{referrer.path(), source, nullptr, nullptr};
    try {
      entry.array = open_source(entry.referrer, source);
    } catch (const Error&) {
      entry.failure = std::current_exception();
    }
    entries_.push_front(std::move(entry));
  }
  if (entries_.front().failure) std::rethrow_exception(entries_.front().failure);
  return entries_.front().array;
}

}  // namespace ringfold
