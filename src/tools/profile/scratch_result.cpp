#include "tools/profile/scratch_result.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <utility>

#include "platform/fail.hpp"
#include "platform/stopwatch.hpp"
#include "tools/profile/timed_loop.hpp"

namespace ringfold::profile {
namespace {

/// With so much, storage is waited for about as seldom as in a job, and laying out is still quick.
constexpr std::size_t kMostScratchBytes = std::size_t{256} << 20;
constexpr std::size_t kMostRows = 16'384;

std::size_t bytes_in_a_row(const ResultDescription& description) {
  std::size_t values = 0;
  for (const OutputDescription& output : description.outputs)
    values += output.bins() * (output.has_errors ? 2 : 1);
  return values * sizeof(float);
}

ResultDescription as_ring(ResultDescription description) {
  description.rows =
      std::clamp<std::size_t>(kMostScratchBytes / bytes_in_a_row(description), 1, kMostRows);
  description.scan = {};
  description.scan.shape = {description.rows};
  description.stack_shape.reset();
  description.origins.clear();
  return description;
}

File create_file(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  if (descriptor < 0) fail("{}: cannot write: {}", path, errno_text(errno));
  return {path, descriptor};
}

}  // namespace

ScratchResult::ScratchResult(const std::string& path, ResultDescription description)
    : file_(create_file(path)),
      writer_(ResultWriter::lay_out(path, file_, as_ring(std::move(description)))) {
  file_.make_durable();
}

std::size_t ScratchResult::row_bytes() const { return bytes_in_a_row(writer_->description()); }

void ScratchResult::assign_rows(Batch& batch) {
  std::size_t row = assigned_rows_.fetch_add(batch.frames.size());
  for (Frame& frame : batch.frames) frame.row = row++ % writer_->description().rows;
}

void ScratchResult::accept(const Batch& batch, const Sums& sums) {
  writer_->accept(batch, sums);
  for (const Frame& frame : batch.frames) {
    if (frame.status() == FrameStatus::pending) continue;
    if (const Fault* fault = frame.fault()) {
      const std::scoped_lock lock(mutex_);
      if (first_fault_.empty()) first_fault_ = frame.place() + ": " + fault->reason;
    } else {
      ++done_frames_;
    }
    // Rows that were written over in the page cache would never reach the storage.
    if (frame.row + 1 == writer_->description().rows) {
      const std::scoped_lock lock(mutex_);
      writer_->checkpoint();
    }
  }
}

std::size_t ScratchResult::finish() {
  writer_->checkpoint();
  assigned_rows_ = 0;
  return done_frames_.exchange(0);
}

Rate measure_writing(ScratchResult& result, const Reduction& reduction, std::size_t batch_frames,
                     const std::vector<Seat>& seats, double seconds) {
  const std::vector<float> values(batch_frames * reduction.sums_per_frame(), 1);
  const std::vector<std::uint32_t> suspects(batch_frames);
  Rate rate = time_on_threads(seats, seconds, [&](std::size_t /*thread*/) -> TimedStep {
    auto batch = std::make_shared<Batch>();
    batch->frames.resize(batch_frames);
    for (Frame& frame : batch->frames) frame.content = PixelLoader{};
    return [&, batch](Rate& /*rate*/) {
      result.assign_rows(*batch);
      result.accept(*batch, {reduction, values, suspects});
      return true;
    };
  });
  const Stopwatch finishing;
  rate.frames = static_cast<double>(result.finish());
  rate.seconds += finishing.seconds();
  rate.bytes = rate.frames * static_cast<double>(result.row_bytes());
  return rate;
}

}  // namespace ringfold::profile
