#include "stream/raw_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <utility>

#include "hdf5/image_chunks.hpp"
#include "hdf5/read_only_driver.hpp"
#include "hdf5/reading.hpp"
#include "hdf5/turns.hpp"
#include "hdf5/types.hpp"
#include "platform/arithmetic.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"
#include "ringfold/version.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kSparePages = 32;

void write_raw_detector(const hdf5::Node& entry, const SeriesHeader& header,
                        const FrameFormat& format) {
  const hdf5::Node detector =
      entry.group("instrument", "NXinstrument").group("detector", "NXdetector");
  for (const auto& [name, text] : header.texts) detector.field(name.c_str(), text);
  if (header.saturation) detector.field("saturation_value", *header.saturation);
  if (header.frame_seconds > 0)
    detector.field("frame_time", header.frame_seconds).attribute("units", "s");
  if (const auto& sensor = header.sensor) {
    detector.field("sensor_material", sensor->material);
    detector.field("sensor_thickness", sensor->thickness_m.value_or(0)).attribute("units", "m");
  }
  // Readers then refuse the file, and cannot take it for one without a mask.
  if (!header.mask_fault.empty()) detector.field("pixel_mask", "unreadable: " + header.mask_fault);
  std::vector<ByteView> masks;
  masks.reserve(header.masks.size());
  for (const SharedMask& mask : header.masks) masks.emplace_back(*mask);
  if (!masks.empty()) hdf5::write_pixel_masks(detector, masks, format.shape, masks.size() > 1);
}

/// Returns where the headers of the frames and of the times lie.
std::vector<std::uint64_t> write_raw_entry(const hdf5::Node& file, const StartMessage& start,
                                           const FrameFormat& format, hsize_t page_times) {
  // The growing datasets come before all else, so that their headers share the first page.
  std::vector<hsize_t> extent{0, format.shape.rows, format.shape.columns};
  if (format.has_channel_axis) extent.insert(extent.begin() + 1, format.channels.size());
  const hid_t type = hdf5::native_type(format.type);
  const hdf5::Handle of_frames =
      hdf5::image_chunks(extent.size() - 2, format.shape, format.filters());
  hdf5::check(H5Pset_fill_value(of_frames, type, unmeasured_pixel(format.type).data()),
              file.failure_prefix());
  const hdf5::Handle of_times(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(of_times, 1, &page_times);
  std::vector<hdf5::Node> growing;
  growing.push_back(file.growing_dataset(type, extent, of_frames));
  for (std::size_t i = 0; i < kTimeNames.size(); ++i)
    growing.push_back(file.growing_dataset(H5T_NATIVE_DOUBLE, {0}, of_times));

  file.attribute("default", "entry");
  const hdf5::Node entry = file.group("entry", "NXentry");
  entry.attribute("default", "data");
  const hdf5::Node data = entry.group("data", "NXdata");
  data.attribute("signal", "data").adopt("data", growing.front());
  if (format.has_channel_axis) data.field("channel", format.channels);
  const hdf5::Node measurement = entry.group("measurement", "NXcollection");
  for (std::size_t i = 0; i < kTimeNames.size(); ++i) {
    measurement.adopt(kTimeNames.at(i), growing[i + 1]);
    growing[i + 1].attribute("units", "s");
  }
  write_raw_detector(entry, start.header, format);
  const hdf5::Node record = entry.group("stream", "NXprocess");
  record.field("program", std::string("ringfold"));
  record.field("version", std::string(version()));
  record.field("series_id", std::to_string(start.series.number));
  record.field("series_unique_id", start.series.unique_id);
  record.field("number_of_images", static_cast<std::int64_t>(std::min(
                                       start.header.planned_frames.value_or(0), limits::kFrames)));
  std::vector<std::uint64_t> addresses;
  addresses.reserve(growing.size());
  for (const hdf5::Node& dataset : growing) addresses.push_back(hdf5::header_address(dataset.id()));
  return addresses;
}

std::shared_ptr<const File> create_anew(const std::string& path) {
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  const int descriptor = ::open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) fail("{}: cannot write: {}", path, errno_text(errno));
  return std::make_shared<const File>(path, descriptor);
}

}  // namespace

std::optional<RawRecord> read_raw_record(const std::string& path) {
  try {
    const hdf5::Handle file = hdf5::open_input(path);
    const auto planned = hdf5::read_count(file, "/entry/stream/number_of_images");
    const hdf5::Handle frames = hdf5::try_open(file, kRawFrames);
    if (!planned || H5Iget_type(frames) != H5I_DATASET) return std::nullopt;
    const hdf5::Extent extent = hdf5::extent_of(frames);
    return extent.empty() ? std::nullopt : std::optional(RawRecord{*planned, extent.front()});
  } catch (const Error&) {
    return std::nullopt;
  }
}

RawFile::RawFile(const std::string& path, const StartMessage& start, const FrameFormat& format)
    : channels_(format.channels.size()), has_filter_(format.packing != Packing::plain) {
  const std::shared_ptr<const File> created = create_anew(path);
  try {
    const hdf5::Turn turn;
    hdf5::Node file = hdf5::Node::create_file(path, hdf5::Node::Format::earliest);
    const std::vector<std::uint64_t> headers = write_raw_entry(file, start, format, kPageTimes);
    file.close_file();
    created->read(0, head_);
    const hdf5::GrowingDataset::Grid of_frames{format.has_channel_axis ? 4U : 3U, 1, channels_};
    for (const std::uint64_t header : headers) {
      datasets_.emplace_back(
          head_, header,
          datasets_.empty() ? of_frames : hdf5::GrowingDataset::Grid{1, kPageTimes, 1});
    }
    payloads_ = std::make_unique<PayloadFile>(created, PayloadFile::Chunks::kept);
    while (spare_pages_.size() < kSparePages) add_spare_page();
  } catch (const Error&) {
    ::unlink(path.c_str());
    throw;
  }
}

std::uint64_t RawFile::save(std::size_t frame, std::size_t channel, const PayloadChunk& chunk) {
  constexpr std::size_t kAlignmentBytes = 8;
  const std::uint64_t offset = payloads_->append(chunk.prefix, chunk.rest, kAlignmentBytes);
  const std::scoped_lock lock(mutex_);
  unlisted_.push_back({frame * channels_ + channel,
                       {offset, static_cast<std::uint32_t>(chunk.size_bytes()),
                        chunk.is_plain && has_filter_ ? 1U : 0U}});
  return offset;
}

void RawFile::note_times(std::size_t frame, const FrameTimes& times) {
  const std::size_t page = frame / kPageTimes;
  while (times_.size() <= page) {
    changed_times_.insert(times_.size());
    times_.emplace_back();
  }
  changed_times_.insert(page);
  for (std::size_t i = 0; i < times.size(); ++i)
    times_[page].at(i).values[frame % kPageTimes] = times.at(i);
}

void RawFile::add_spare_page() {
  const hdf5::FileHead zeros{};
  spare_pages_.push_back(payloads_->append(zeros, {}, zeros.size()));
  end_of_file_ = std::max(end_of_file_, spare_pages_.back() + zeros.size());
}

std::uint64_t RawFile::take_page() {
  try {
    add_spare_page();
  } catch (const Error&) {
    if (spare_pages_.empty()) throw;
  }
  const std::uint64_t page = spare_pages_.back();
  spare_pages_.pop_back();
  return page;
}

void RawFile::write_times() {
  if (frames_ > times_.size() * kPageTimes) note_times(frames_ - 1, kNoTimes);
  for (const std::size_t number : changed_times_) {
    for (std::size_t i = 0; i < kTimeNames.size(); ++i) {
      TimesPage& page = times_[number].at(i);
      if (page.offset == 0) {
        page.offset = take_page();
        datasets_[i + 1].add(number, {page.offset, hdf5::kPageBytes});
      }
      file()->write(page.offset, view_bytes(page.values));
    }
  }
  changed_times_.clear();
}

void RawFile::commit(std::size_t least_frames) {
  std::vector<SavedChunk> saved;
  {
    const std::scoped_lock lock(mutex_);
    saved.swap(unlisted_);
  }
  frames_ = std::max(frames_, least_frames);
  for (const auto& [number, stored] : saved) {
    datasets_.front().add(number, stored);
    frames_ = std::max(frames_, number / channels_ + 1);
    end_of_file_ = std::max(end_of_file_, stored.offset + stored.size_bytes);
  }
  write_times();
  for (hdf5::GrowingDataset& dataset : datasets_) dataset.place_nodes([&] { return take_page(); });
  hdf5::set_end_of_file(head_, end_of_file_);
  file()->write(0, head_);
  for (hdf5::GrowingDataset& dataset : datasets_) dataset.write_nodes(*file());
  for (const hdf5::GrowingDataset& dataset : datasets_) dataset.set_length(head_, frames_);
  file()->write(0, head_);
}

}  // namespace ringfold
