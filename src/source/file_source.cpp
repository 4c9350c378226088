#include "source/file_source.hpp"

#include <algorithm>
#include <set>

#include "hdf5/watchdog.hpp"
#include "platform/interruption.hpp"
#include "result/fault_log.hpp"
#include "source/file_record.hpp"

namespace ringfold {
namespace {

/// This saves planning, and laying out a large file, for a job whose sources are all absent.
void check_some_frame_is_there(FileRows& rows) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    check_interruption();
    if (rows.seems_present(row)) return;
  }
  const Frame first = rows.row(0);
  if (const Fault* fault = first.fault()) fail_unreadable({first.place() + ": " + fault->reason});
}

}  // namespace

void FileSource::open(GrowingFiles* growing) {
  close();
  hdf5::take_barred_refusal();
  rows_ = std::make_unique<FileRows>(settings_, calibrations_, growing);
  // A barred source fails its whole scan, since the processes that share it know of no bar.
  if (const auto refusal = hdf5::take_barred_refusal()) throw Error(*refusal);
  outline_.rows = rows_->rows();
  outline_.whole_rows = rows_->part_facts().value_or(PartFacts{{}, outline_.rows, {}}).whole_rows;
  outline_.pixels_per_row = rows_->pixels_per_row();
  outline_.calibration = rows_->calibration();
  outline_.composite = rows_->composite();
  outline_.is_decoded_on_host = rows_->is_decoded_on_host();
  outline_.missing_sources = rows_->missing_sources();
  outline_.warnings = rows_->warnings();
}

void FileSource::close() {
  batcher_.reset();
  rows_.reset();
}

ScanSource::News FileSource::look(std::vector<FrameStatus>& /*status*/) {
  open(nullptr);
  // Other shards may have frames, and merging needs this one's part.
  if (!settings_.shard) check_some_frame_is_there(*rows_);
  return News::layout;
}

Step FileSource::next(const Demand& demand) {
  if (std::optional<Batch> batch = (batcher_ ? *batcher_ : batcher_.emplace(*rows_, demand)).next())
    return std::move(*batch);
  rows_->close_inputs();
  return Pause::end;
}

ResultDescription FileSource::describe() const { return describe_files(*rows_); }

ScanSource::Change FileSource::change_since(const ResultReader& earlier) {
  std::set<std::string> names;
  for (const Input& input : rows_->parts().front().frames.inputs()) {
    const std::string name = full_name(input);
    // A file that a series lacked was listed without its dataset.
    names.insert({name, name.substr(0, name.find("::/"))});
  }
  if (!std::ranges::all_of(earlier.input_names(),
                           [&](const std::string& name) { return names.contains(name); }))
    return Change::other_inputs;

  const std::vector<FrameStatus> status = earlier.status();
  const std::optional<PartFacts> part = earlier.part();
  if (outline_.whole_rows > (part ? part->whole_rows : status.size()) ||
      outline_.missing_sources < earlier.missing_sources())
    return Change::more_frames;
  const std::size_t first_row = part && !settings_.shard ? part->first_row() : 0;
  for (std::size_t row = 0; row < status.size() && first_row + row < outline_.rows; ++row) {
    const bool was_lost =
        status[row] == FrameStatus::missing || status[row] == FrameStatus::damaged;
    if (was_lost && rows_->seems_present(first_row + row)) return Change::more_frames;
  }
  return Change::none;
}

}  // namespace ringfold
