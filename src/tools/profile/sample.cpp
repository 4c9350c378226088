#include "tools/profile/sample.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "platform/interruption.hpp"
#include "platform/stopwatch.hpp"
#include "result/fault_log.hpp"
#include "tools/profile/timed_loop.hpp"

namespace ringfold::profile {
namespace {

/// Several times the largest processor caches, and little of a workstation's page cache.
constexpr std::size_t kMostSampleBytes = std::size_t{2} << 30;
constexpr std::size_t kMostLocations = 200'000;
/// Each stays open, which takes HDF5 about half a megabyte.
constexpr std::size_t kMostFiles = 512;

/// Image formats do not tell where a frame lies, so it is given an even share of its file.
class ImageShares {
 public:
  ImageShares(const Settings& settings, const FileRows& source)
      : source_(source),
        selection_(settings.frames.select(source.parts().front().frames.size())),
        files_(source.parts().size()) {}

  void add(std::size_t row, std::vector<Location>& locations) {
    const std::size_t count = source_.frames_per_row();
    for (std::size_t number = row * count; number < (row + 1) * count; ++number) {
      for (std::size_t part = 0; part < files_.size(); ++part)
        add_frame(part, selection_.frame_of(number), locations);
    }
  }

 private:
  void add_frame(std::size_t part, std::size_t frame, std::vector<Location>& locations) {
    const Input& input = source_.parts()[part].frames.holder_of(frame);
    if (!input.dataset().empty() || input.facts->fault) return;
    std::shared_ptr<const File>& file = files_[part];
    if (!file || file->path() != input.path)
      file = std::make_shared<const File>(File::open_input(input.path));
    const std::size_t share = file->size_bytes() / input.frames();
    locations.push_back({{file, share * (frame - input.first_frame), share}});
  }

  const FileRows& source_;
  FrameSelection selection_;
  /// This holds the latest file of each part.
  std::vector<std::shared_ptr<const File>> files_;
};

Route route_of(const Frame& frame) {
  const auto* loader = std::get_if<PixelLoader>(&frame.content);
  if (loader == nullptr) return Route::direct;
  return loader->held_bytes > 0 ? Route::library : Route::workers;
}

}  // namespace

double Sample::stored_bytes() const {
  double bytes = 0;
  for (const Location& location : locations) bytes += static_cast<double>(location.stored.size);
  return bytes;
}

double Sample::bytes_per_row() const { return stored_bytes() / static_cast<double>(rows.size()); }

std::vector<FrameStatus> Sample::status() const {
  std::vector<FrameStatus> all(rows.back().number + 1, FrameStatus::done);
  for (const Row& row : rows) all[row.number] = FrameStatus::pending;
  return all;
}

void Sample::keep_locations(std::size_t count) {
  while (rows.size() > 1 && rows.back().locations_end > count) rows.pop_back();
  locations.resize(rows.back().locations_end);
}

Sample take_sample(const Settings& settings, FileRows& source, double seconds) {
  Sample sample;
  LocationLog log;
  ImageShares image_shares(settings, source);
  std::set<std::pair<const File*, std::uint64_t>> seen;
  std::set<const File*> open_files;
  std::size_t bytes = 0;
  std::string first_fault;
  const Stopwatch watch;
  // Batches may take half of the descriptors.
  const std::size_t most_files = std::min(descriptor_limit() / 4, kMostFiles);
  const auto has_enough = [&] {
    return !sample.rows.empty() &&
           (watch.seconds() > seconds || bytes >= kMostSampleBytes ||
            open_files.size() >= most_files ||
            std::max(sample.locations.size(), sample.rows.size()) >= kMostLocations);
  };
  for (std::size_t row = 0; row < source.rows() && !has_enough(); ++row) {
    check_interruption();
    const Frame frame = source.row(row);
    std::vector<Location> own = log.take();
    if (const Fault* fault = frame.fault()) {
      if (sample.lost_rows++ == 0) first_fault = frame.place() + ": " + fault->reason;
      continue;
    }
    if (sample.rows.empty()) {
      sample.type = frame.type;
      sample.route = route_of(frame);
    }
    image_shares.add(row, own);
    for (Location& location : own) {
      if (!seen.emplace(location.stored.file.get(), location.stored.offset).second) continue;
      bytes += location.stored.size;
      open_files.insert(location.stored.file.get());
      sample.locations.push_back(std::move(location));
    }
    sample.rows.push_back({row, sample.locations.size()});
  }
  if (sample.rows.empty()) fail_unreadable({first_fault});
  return sample;
}

Rate measure_listing(FileRows& source, const Sample& sample, double seconds) {
  std::size_t next = 0;
  return time_here(seconds, [&](Rate& rate) {
    source.row(sample.rows[next++ % sample.rows.size()].number);
    ++rate.frames;
    return true;
  });
}

}  // namespace ringfold::profile
