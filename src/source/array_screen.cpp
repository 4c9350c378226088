#include "source/array_screen.hpp"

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

/// The view is of the frame itself, or else of `spare`.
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

std::string describe_suspects(std::uint32_t suspects, PixelType type) {
  std::string values = (suspects & kSuspectNegative) != 0 ? "negative values" : "";
  if ((suspects & kSuspectMaximum) != 0)
    values +=
        fmt::format("{}the highest values of {}", values.empty() ? "" : " and ", name_of(type));
  return values +
         " were taken as counts, as in pyFAI; if they mark bad pixels, give a mask or a dummy";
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

bool ArrayScreen::watches(PixelType type) const {
  return has_sign(type) && invalid_.negatives == Negatives::watched &&
         (!invalid_.as_pyfai || invalid_.markers == Markers::dectris);
}

std::optional<std::string> ArrayScreen::run(ArrayTask task, const RunTask& run_task,
                                            const FetchBytes& fetch) const {
  if (!watches(task.frames.type)) {
    const std::uint32_t suspects = run_task(task);
    return suspects == 0 ? std::nullopt
                         : std::optional(describe_suspects(suspects, task.frames.type));
  }
  const bool runs_first = !expects_markers_;
  if (!runs_first || (run_task(task) & kSuspectNegative) != 0)
    settle(std::move(task), run_task, fetch, runs_first);
  return std::nullopt;
}

void ArrayScreen::settle(ArrayTask task, const RunTask& run_task, const FetchBytes& fetch,
                         bool has_run) const {
  const FrameSample sample = sample_array(task.frames, fetch);
  const NegativeFindings findings = examine_negatives(sample.frames, {invalid_, masked_});
  if (findings.verdict == NegativeVerdict::open && !invalid_.as_pyfai)
    fail("the array: {}", kOpenNegatives);
  task.limits.negatives = negatives_of_scan(findings, sample.is_whole);
  if (invalid_.as_pyfai && findings.verdict != NegativeVerdict::markers)
    task.limits.negatives = Negatives::signal;
  expects_markers_ = task.limits.negatives == Negatives::markers;
  if (has_run && task.limits.negatives == Negatives::signal) return;
  if (task.limits.negatives != Negatives::watched) {
    run_task(task);
    return;
  }
  if (!has_run && (run_task(task) & kSuspectNegative) == 0) return;
  for (std::size_t index = 0; index < task.frames.frames(); ++index) {
    check_interruption();
    run_frame(task, index, findings.verdict == NegativeVerdict::markers, run_task, fetch);
  }
}

/// The frame has been run with its negative values as signal.
void ArrayScreen::run_frame(const ArrayTask& task, std::size_t index, bool has_seen_markers,
                            const RunTask& run_task, const FetchBytes& fetch) const {
  const auto row = [&](float* rows, std::size_t length) {
    return rows != nullptr ? rows + index * length : nullptr;
  };
  ArrayTask own{one_frame(task.frames, index), std::nullopt, row(task.intensity, bins_),
                row(task.errors, bins_), row(task.sums, frame_sums_)};
  if (task.variances) own.variances = one_frame(*task.variances, index);
  Bytes spare;
  const ImageView view = view_on_host(own.frames, fetch, spare);
  const NegativeVerdict verdict = examine_negatives({&view, 1}, {invalid_, masked_}).verdict;
  if (verdict == NegativeVerdict::none || verdict == NegativeVerdict::signal) return;
  if (verdict == NegativeVerdict::open && !has_seen_markers)
    fail("the array, frame {}: {}", index, kOpenNegatives);
  own.limits.negatives = verdict == NegativeVerdict::both ? Negatives::signal : Negatives::markers;
  Bytes marked;
  if (verdict == NegativeVerdict::both) {
    if (fetch)
      fail(
          "the array, frame {}: has negative signal and negative markers too, which are not told "
          "apart on a GPU; give --negatives signal with a --dummy or a --mask",
          index);
    const std::size_t element = pixel_bytes(view.type);
    marked.assign(view.pixels, view.pixels + view.shape.pixels() * element);
    mark_negative_markers(view.shape, view.type, marked, {invalid_, masked_});
    own.frames = {marked.data(),
                  view.type,
                  false,
                  own.frames.lengths,
                  {static_cast<std::ptrdiff_t>(view.shape.columns * element),
                   static_cast<std::ptrdiff_t>(element)}};
  }
  run_task(own);
}

}  // namespace ringfold
