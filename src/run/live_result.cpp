#include "run/live_result.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <utility>

#include "result/nxazint.hpp"

namespace ringfold {
namespace {

std::size_t origin_of(const Frame& frame, const Scan& scan) {
  const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content);
  if (chunk == nullptr) return 0;
  const StoredBytes& stored = chunk->stored;
  // Where it lies would not show that a file has been written anew, with chunks of the same size.
  constexpr std::size_t kSampleBytes = 256;
  const std::size_t tail = std::min(stored.size, kSampleBytes);
  return std::hash<std::string>()(
      fmt::format("{} {} {} {} {}", stored.file->identity().inode, stored.offset, stored.size,
                  scan.monitor ? scan.monitor->values[frame.row] : 1,
                  stored.file->read_text(stored.offset + stored.size - tail, tail)));
}

}  // namespace

bool LiveResult::is_from(const Frame& frame, const Scan& scan) const {
  return origins_[frame.row] != 0 && origins_[frame.row] == origin_of(frame, scan);
}

bool LiveResult::has_only_whole_chunks() const {
  for (std::size_t row = 0; row < status_.size(); ++row) {
    if (status_[row] == FrameStatus::done && origins_[row] == 0) return false;
  }
  return true;
}

void LiveResult::replace(ResultDescription description, std::vector<FrameStatus> kept) {
  kept.resize(std::min(kept.size(), description.rows));
  ResultLayout layout;
  output_.create_partial(true, [&](const std::string& path) {
    lay_out_result(path, description);
    layout = locate_arrays(path, description);
    if (!writer_) return;
    const int descriptor = ::open(path.c_str(), O_RDWR | O_CLOEXEC);
    if (descriptor < 0) fail("{}: cannot write: {}", path, errno_text(errno));
    const File file(path, descriptor);
    RowWriter copier(file, description, layout);
    copier.copy_rows({output_.partial(), layout_}, kept, 0);
    copier.checkpoint();
  });
  output_.establish();
  description_ = std::move(description);
  layout_ = std::move(layout);
  writer_ = std::make_unique<RowWriter>(output_.partial(), description_, layout_);
  status_ = std::move(kept);
  status_.resize(room(), FrameStatus::pending);
  origins_.resize(room());
}

void LiveResult::set_monitor(const std::optional<Counter>& monitor) {
  description_.scan.monitor = monitor;
}

void LiveResult::accept(const Batch& batch, const Sums& sums) {
  Batch recorded = batch;
  for (Frame& frame : recorded.frames) {
    if (frame.fault() != nullptr) {
      frame.content = Fault{FrameStatus::pending, {}};
      continue;
    }
    status_[frame.row] = FrameStatus::done;
    origins_[frame.row] = origin_of(frame, description_.scan);
    ++rows_written_;
  }
  writer_->accept(recorded, sums);
}

}  // namespace ringfold
