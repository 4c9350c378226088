#include "input/hdf5/endless_mapping.hpp"

#include <algorithm>
#include <filesystem>

#include "input/hdf5/source_cache.hpp"
#include "platform/arithmetic.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

/// A file whose number lies farther on has a date in its name, and is no source.
constexpr hsize_t kMostAbsentSources = 100'000;

/// How many blocks there are up to the last source that exists, if that is more than `blocks`.
hsize_t count_blocks(const Mapping& mapping, const File& referrer, hsize_t blocks) {
  const std::string name = fs::path(mapping.pattern.file).filename();
  const fs::path first =
      find_source_file(referrer.path(), mapping.source_name(0).file)
          .value_or(fs::path(referrer.path()).parent_path() / mapping.source_name(0).file);
  const auto exists = [&](hsize_t block) {
    return find_source_file(referrer.path(), mapping.source_name(block).file).has_value();
  };
  const hsize_t limit = blocks + kMostAbsentSources;
  const std::size_t number_start = name.find("%b");
  std::error_code failure;
  for (fs::directory_iterator file(first.parent_path(), failure);
       number_start != std::string::npos && !failure && file != fs::directory_iterator();
       file.increment(failure)) {
    const std::string own = file->path().filename();
    if (own.size() <= number_start) continue;
    const auto block = parse_number<hsize_t>(
        own.substr(number_start, own.find_first_not_of("0123456789", number_start) - number_start));
    if (block && *block >= blocks && *block < limit && exists(*block)) blocks = *block + 1;
  }
  // The number may also be in a folder's name.
  while (blocks < limit && exists(blocks)) ++blocks;
  return blocks;
}

}  // namespace

hsize_t length_with_all_sources(const Mapping& mapping, const File& referrer, hsize_t length) {
  if (!mapping.target || !mapping.target->endless()) return length;
  const AxisSelection& axis = mapping.target->leading_axes().front();
  if (mapping.source_name(0).file != mapping.source_name(1).file) {
    const hsize_t known = length > axis.start ? divide_up(length - axis.start, axis.stride) : 0;
    const hsize_t blocks = count_blocks(mapping, referrer, known);
    return blocks > known ? axis.start + (blocks - 1) * axis.stride + axis.block : length;
  }
  if (length > axis.start || mapping.numbered()) return length;
  // Nothing says how many frames a source held that cannot be opened, but its loss must show.
  const auto fault = fault_of([&] { SourceCache().open(referrer, mapping.source_name(0)); });
  return fault && fault->status == FrameStatus::damaged ? axis.start + 1 : length;
}

}  // namespace ringfold
