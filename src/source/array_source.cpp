#include "source/array_source.hpp"

#include <algorithm>

#include "platform/fail.hpp"
#include "platform/interruption.hpp"

namespace ringfold {
namespace {

FrameArray one_frame(const FrameArray& array, std::size_t index) {
  return {array.frame(index),
          array.type,
          array.big_endian,
          {array.lengths.end() - 2, array.lengths.end()},
          {array.strides_bytes.end() - 2, array.strides_bytes.end()}};
}

/// The view shows the frame itself where it can, and otherwise a copy in `spare`.
ImageView view_on_host(FrameArray frame, const FetchBytes& fetch, Bytes& spare) {
  if (!fetch) return {frame.shape(), frame.type, frame.plain_frame(0, spare)};
  std::ptrdiff_t first = 0;
  auto end = static_cast<std::ptrdiff_t>(pixel_bytes(frame.type));
  for (std::size_t axis = 0; axis < 2; ++axis) {
    const std::ptrdiff_t reach =
        frame.strides_bytes[axis] * static_cast<std::ptrdiff_t>(frame.lengths[axis] - 1);
    (reach < 0 ? first : end) += reach;
  }
  Bytes fetched(static_cast<std::size_t>(end - first));
  fetch(frame.data + first, fetched);
  frame.data = fetched.data() - first;
  const ImageView view{frame.shape(), frame.type, frame.plain_frame(0, spare)};
  if (frame.plain()) spare = std::move(fetched);
  return view;
}

}  // namespace

FrameSample sample_array(const FrameArray& frames, const FetchBytes& fetch) {
  FrameSample sample;
  if (frames.frames() == 0) return sample;
  for (const std::size_t index : sample_indices(frames.frames(), frames.shape(), frames.type))
    sample.frames.push_back(
        view_on_host(one_frame(frames, index), fetch, sample.storage.emplace_back()));
  sample.is_whole = sample.frames.size() == frames.frames();
  return sample;
}

bool ArrayPixels::watches(PixelType type) const {
  return has_sign(type) && invalid.negatives == Negatives::watched &&
         (!invalid.as_pyfai || invalid.markers == Markers::dectris);
}

Step ArraySource::next(const Demand& demand) {
  const bool has_run = stage_ != Stage::first;
  if (!has_run) {
    const bool watches = pixels_.watches(whole_.frames.type);
    stage_ = watches ? Stage::sample : Stage::end;
    if (!watches || !pixels_.expects_markers) return whole_batch(Negatives::watched);
  }
  if (stage_ == Stage::sample) {
    if (has_run && std::ranges::count(demand.status, FrameStatus::pending) == 0) return Pause::end;
    if (std::optional<Batch> batch = decide_by_sample(has_run)) return std::move(*batch);
  }
  while (stage_ == Stage::single_frames && next_row_ < demand.status.size()) {
    const std::size_t row = next_row_++;
    if (demand.status[row] != FrameStatus::pending) continue;
    check_interruption();
    if (std::optional<Batch> batch = decide_for_frame(row)) return std::move(*batch);
  }
  return Pause::end;
}

Batch ArraySource::whole_batch(Negatives meaning) const {
  Batch batch{whole_.frames.type, {}};
  batch.limits.negatives = meaning;
  batch.array = whole_;
  return batch;
}

std::optional<Batch> ArraySource::decide_by_sample(bool has_run) {
  const FrameSample sample = sample_array(whole_.frames, fetch_);
  const NegativeFindings findings =
      examine_negatives(sample.frames, {pixels_.invalid, pixels_.masked});
  if (findings.verdict == NegativeVerdict::open && !pixels_.invalid.as_pyfai)
    fail("the array: {}", kOpenNegatives);
  has_seen_markers_ = findings.verdict == NegativeVerdict::markers;
  const Negatives meaning = pixels_.invalid.as_pyfai && !has_seen_markers_
                                ? Negatives::signal
                                : negatives_of_scan(findings, sample.is_whole);
  pixels_.expects_markers = meaning == Negatives::markers;
  stage_ = meaning == Negatives::watched ? Stage::single_frames : Stage::end;
  // Watched values are counted as signal, so only markers need a second run.
  if (has_run && meaning != Negatives::markers) return std::nullopt;
  return whole_batch(meaning);
}

std::optional<Batch> ArraySource::decide_for_frame(std::size_t index) {
  ArrayRows own{one_frame(whole_.frames, index), std::nullopt, index};
  if (whole_.variances) own.variances = one_frame(*whole_.variances, index);
  Bytes spare;
  const ImageView view = view_on_host(own.frames, fetch_, spare);
  const CountedPixels counted{pixels_.invalid, pixels_.masked};
  const NegativeVerdict verdict = examine_negatives({&view, 1}, counted).verdict;
  if (verdict == NegativeVerdict::none || verdict == NegativeVerdict::signal) return std::nullopt;
  if (verdict == NegativeVerdict::open && !has_seen_markers_)
    fail("the array, frame {}: {}", index, kOpenNegatives);
  if (verdict == NegativeVerdict::both) {
    if (fetch_)
      fail(
          "the array, frame {}: has negative signal and negative markers too, which are not told "
          "apart on a GPU; give --negatives signal with a --dummy or a --mask",
          index);
    const std::size_t element = pixel_bytes(view.type);
    marked_.assign(view.pixels, view.pixels + view.shape.pixels() * element);
    mark_negative_markers(view.shape, view.type, marked_, counted);
    own.frames = {marked_.data(),
                  view.type,
                  false,
                  own.frames.lengths,
                  {static_cast<std::ptrdiff_t>(view.shape.columns * element),
                   static_cast<std::ptrdiff_t>(element)}};
  }
  Batch batch =
      whole_batch(verdict == NegativeVerdict::both ? Negatives::signal : Negatives::markers);
  batch.array = std::move(own);
  return batch;
}

}  // namespace ringfold
