#include "source/file_rows.hpp"

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "codec/damaged_data.hpp"
#include "engine/composition.hpp"
#include "input/image.hpp"
#include "input/input_names.hpp"
#include "input/series_gaps.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"
#include "result/row_factors.hpp"
#include "screening/blank_gaps.hpp"
#include "source/file_record.hpp"
#include "source/scan_record.hpp"

namespace ringfold {
namespace {

std::string name_of(const FrameSet& frames) { return frames.inputs().front().title(); }

/// A glob such as *.tif also matches the job's own mask or dark, which are no frames. One that is a
/// member of the frames' own series stays, as when the first frame is subtracted from all.
std::vector<InputName> list_frame_inputs(const Settings& settings, const ModuleSettings& own,
                                         std::vector<std::string>& warnings) {
  const Attachments& attached = settings.attachments;
  if (const std::string& first = own.files.inputs.front();
      attached.feeds.contains(first) || attached.inputs.contains(first))
    return attached.stack(first);
  std::vector<InputName> inputs = expand_inputs(own.files.inputs);
  const auto is_like_first = [&](const InputName& input) {
    return differ_in_digits(input.path, inputs.front().path);
  };
  if (std::ranges::all_of(inputs, is_like_first)) return inputs;

  std::set<FileIdentity> images;
  for (const InputName& image : side_images(settings, own)) {
    if (const auto identity = image.dataset ? std::nullopt : identify(image.path))
      images.insert(*identity);
  }
  std::vector<InputName> frames;
  std::vector<std::string> left_out;
  for (const InputName& input : inputs) {
    const auto identity = images.empty() ? std::nullopt : identify(input.path);
    if (identity && images.contains(*identity)) {
      left_out.push_back(input.path);
    } else {
      frames.push_back(input);
    }
  }
  if (left_out.empty() || frames.empty()) return inputs;
  for (const InputName& frame : frames) {
    if (std::ranges::any_of(left_out, [&](const std::string& image) {
          return differ_in_digits(image, frame.path);
        }))
      fail(
          "{}: would be taken for a frame, although its like is the job's dark, flat or mask; name "
          "the frames alone as INPUT",
          frame.path);
  }
  warnings.push_back(first_of(left_out.front(), left_out.size()) +
                     ": left out of the frames, being the job's dark, flat or mask");
  return frames;
}

}  // namespace

std::string full_name(const Input& input) {
  if (input.facts->name.is_in_memory) return input.path;
  return real_path(input.path) + input.facts->info.name;
}

FileRows::FileRows(const Settings& settings, CalibrationCache& calibrations, GrowingFiles* growing)
    : settings_(settings) {
  // The watch points into the parts.
  parts_.reserve(settings.modules.size());
  std::size_t whole_frames = limits::kFrames;
  for (const ModuleSettings& own : settings.modules) {
    open_part(own, growing != nullptr && !growing->has_ended ? &growing->inputs : nullptr);
    const FrameSet& frames = parts_.back().frames;
    whole_frames = std::min(whole_frames, frames.size());
    if (const auto& variances = parts_.back().variances; variances && variances->size() != 1)
      whole_frames = std::min(whole_frames, variances->size());
  }
  calibrate(calibrations, growing);
  std::ranges::copy(calibration_->findings.warnings, std::back_inserter(warnings_));
  side_links_ = calibration_->findings.links;
  check_frame_shape(shape_, "the geometries together");
  const FrameSet& frames = parts_.front().frames;
  if (frames.growing()) {
    selection_.add(0, 1, whole_frames - whole_frames % frames_per_row());
  } else {
    selection_ = settings.frames.select(whole_frames);
  }
  if (const std::size_t left = selection_.count() % frames_per_row();
      left != 0 && settings.attachments.leaves_out_short_row && left < selection_.count()) {
    selection_.keep(0, selection_.count() - left);
    warnings_.push_back(fmt::format("{}: --sum {} leaves out the last {}", name_of(frames),
                                    frames_per_row(), count_of(left, "frame")));
  } else if (left != 0) {
    fail("{}: --sum {} would leave {} of the {} over; choose a multiple with --frames",
         name_of(frames), frames_per_row(), left, count_of(selection_.count(), "frame"));
  }
  scan_ = read_scan(settings, parts_.front().frames, selection_, side_links_, warnings_);
  if (settings.shard) keep_shard(*settings.shard);
}

void FileRows::calibrate(CalibrationCache& calibrations, GrowingFiles* growing) {
  const bool is_known = growing != nullptr && !growing->samples.empty();
  samples_ = is_known ? growing->samples : std::vector<SampleFindings>(parts_.size());
  std::vector<FrameSample> samples(parts_.size());
  std::vector<FrameFacts> facts;
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    FrameSet& frames = parts_[i].frames;
    const bool may_have_gaps = looks_for_blank_gaps(settings_, settings_.modules[i]);
    if (!is_known)
      samples[i] =
          sample_frames(frames, may_have_gaps || calibrations.checks_orientation(settings_));
    if (!is_known && may_have_gaps)
      samples_[i].blank_gaps = find_blank_gaps(samples[i].frames, frames.mask());
    facts.push_back({name_of(frames), frames.shape(), frames.mask()});
    merge_masks(facts.back().mask, samples_[i].blank_gaps);
    if (settings_.options.sensor_efficiency && !settings_.options.sensor)
      facts.back().sensor = frames.sensor();
  }
  calibration_ = calibrations.get(settings_, std::move(facts));
  if (is_known) return;

  calibrations.check_orientation(settings_, samples);
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    const InvalidPixels& invalid = settings_.modules[i].invalid_pixels;
    SampleFindings& own = samples_[i];
    own.meaning = invalid.negatives;
    if (own.meaning != Negatives::watched) continue;
    own.negatives = examine_negatives(
        samples[i].frames,
        {invalid.within(samples[i].limits), calibration_->modules[i].corrections.masked});
    if (own.negatives.verdict == NegativeVerdict::open)
      fail("{}: {}", name_of(parts_[i].frames), kOpenNegatives);
    own.meaning = negatives_of_scan(own.negatives, samples[i].is_whole);
  }
  const auto has_frames = [](const FrameSample& sample) { return !sample.frames.empty(); };
  if (growing != nullptr && std::ranges::all_of(samples, has_frames)) growing->samples = samples_;
}

std::function<Frame(Frame)> FileRows::negatives_settler(std::size_t part) const {
  return [calibration = calibration_, part, invalid = settings_.modules[part].invalid_pixels,
          has_seen_markers =
              samples_[part].negatives.verdict == NegativeVerdict::markers](Frame frame) {
    frame.limits.negatives = Negatives::signal;
    const InvalidPixels own = invalid.within(frame.limits);
    return edited(std::move(frame), [=](PixelType type, ByteSpan pixels) {
      const Module& module = calibration->modules[part];
      if (mark_negative_markers(module.shape, type, pixels, {own, module.corrections.masked}) ==
              NegativeVerdict::open &&
          !has_seen_markers)
        throw DamagedData(kOpenNegatives);
    });
  };
}

bool FileRows::settles_first(std::size_t part, PixelType type) const {
  const SampleFindings& sample = samples_[part];
  if (sample.meaning != Negatives::watched || !has_sign(type)) return false;
  // A frame that has gone into a sum cannot be taken out again for a second look.
  return composite() || settings_.options.stack_stats ||
         sample.negatives.verdict == NegativeVerdict::both;
}

Frame FileRows::frame_of_part(std::size_t part, std::size_t index) {
  Frame frame = parts_[part].frames.frame(index);
  frame.limits.negatives = samples_[part].meaning;
  return settles_first(part, frame.type) ? negatives_settler(part)(std::move(frame)) : frame;
}

std::vector<const Links*> FileRows::links() const {
  std::vector all{&side_links_};
  for (const Part& part : parts_) {
    all.push_back(&part.frames.links());
    if (part.variances) all.push_back(&part.variances->links());
  }
  return all;
}

std::string FileRows::pixel_rules() const {
  std::string rules;
  for (const Calibration::Checksums& checksums : calibration_->checksums) {
    for (const auto& image : checksums.images) rules += image.sum;
  }
  for (const SampleFindings& sample : samples_) {
    rules += fmt::format("{} {} ", static_cast<int>(sample.meaning),
                         static_cast<int>(sample.negatives.verdict));
  }
  return rules;
}

std::size_t FileRows::missing_sources() const {
  std::set<std::string_view> missing;
  for (const Links* own : links()) missing.insert(own->missing.begin(), own->missing.end());
  return missing.size();
}

std::vector<RowOrigins> FileRows::origins() const {
  std::vector<RowOrigins> all;
  for (const Part& part : parts_) {
    RowOrigins& origins = all.emplace_back();
    const std::vector<Input>& inputs = part.frames.inputs();
    origins.files.reserve(inputs.size());
    origins.datasets.reserve(inputs.size());
    for (const Input& input : inputs) {
      const std::filesystem::path path = input.path;
      origins.files.push_back(input.facts->name.is_in_memory ? path
                                                             : absolute(path).lexically_normal());
      origins.datasets.push_back(input.dataset());
    }
    for (std::size_t row = 0; row < rows(); ++row) {
      const std::size_t index = selection_.frame_of(row * frames_per_row());
      const Input& input = part.frames.holder_of(index);
      origins.file.push_back(static_cast<std::int64_t>(&input - inputs.data()));
      origins.frame.push_back(static_cast<std::int64_t>(input.facts->gap_start.value_or(0) + index -
                                                        input.first_frame));
    }
  }
  return all;
}

void FileRows::keep_shard(Shard shard) {
  const std::size_t first = shard.first_row(rows());
  const std::size_t end = shard.end_row(rows());
  whole_scan_ = scan_;
  part_facts_ = {shard, rows(), std::exchange(scan_.shape, {}), std::exchange(scan_.zigzag, false)};
  selection_.keep(first * frames_per_row(), (end - first) * frames_per_row());
  const auto keep_own = [&](auto& values) {
    const auto own = std::span(values).subspan(first, end - first);
    values = std::vector(own.begin(), own.end());
  };
  for (const FactorRule& rule : kFactorRules) {
    if (auto& counter = scan_.*rule.counter) keep_own(counter->values);
  }
  if (!scan_.places.empty()) keep_own(scan_.places);
  std::ranges::for_each(scan_.copied, keep_own, &Counter::values);
}

void FileRows::close_inputs() {
  for (Part& part : parts_) {
    part.frames.close_input();
    if (part.variances) part.variances->close_input();
  }
}

void FileRows::open_part(const ModuleSettings& own, GrowingInputs* growing) {
  Part& part = parts_.emplace_back(FrameSet(list_frame_inputs(settings_, own, warnings_),
                                            frame_set_options(settings_.options), growing),
                                   std::nullopt);
  const FrameSet& frames = part.frames;
  const FrameSet& first = parts_.front().frames;
  if (frames.size() == 0 && !frames.growing()) fail("{}: holds no frames", name_of(frames));
  if (frames.size() != first.size() && !frames.growing()) {
    fail("{}: has {}, but {} has {}; geometries are merged frame by frame", name_of(frames),
         count_of(frames.size(), "frame"), name_of(first), first.size());
  }
  std::ranges::copy(frames.warnings(), std::back_inserter(warnings_));
  watch_.add(frames.links());
  shape_ = stacked(shape_, frames.shape());

  if (!own.files.variance) return;
  const FrameSet& variances = part.variances.emplace(
      settings_.attachments.stack(*own.files.variance),
      FrameSetOptions{.heeds_detector = false,
                      .finds_series_gaps = !settings_.options.no_series_gaps});
  if (variances.shape() != frames.shape()) {
    fail("{}: the variance is {}, but the frames are {}", name_of(variances),
         to_string(variances.shape()), to_string(frames.shape()));
  }
  if (variances.size() != 1 && variances.size() != frames.size() && !frames.growing()) {
    fail("{}: holds {}; a variance is one, or one for each of the {}", name_of(variances),
         count_of(variances.size(), "image"), count_of(frames.size(), "frame"));
  }
  std::ranges::copy(variances.warnings(), std::back_inserter(warnings_));
  watch_.add(variances.links());
}

bool FileRows::composite() const {
  const std::optional<FrameSet>& variances = parts_.front().variances;
  return parts_.size() > 1 || settings_.frames_per_row > 1 || (variances && variances->size() > 1);
}

Reduction FileRows::describe_frames() {
  Reduction reduction;
  std::optional<FrameSet>& variances = parts_.front().variances;
  if (composite()) {
    reduction.invalid_pixels = kInvalidInComposites;
    reduction.frames_carry_variance = variances.has_value();
    for (std::size_t i = 0; i < parts_.size() && frames_per_row() == 1 && !variances; ++i)
      reduction.parts.push_back({parts_[i].frames.shape(), settings_.modules[i].invalid_pixels});
    return reduction;
  }
  reduction.invalid_pixels = settings_.modules.front().invalid_pixels;
  if (!variances) return reduction;
  reduction.variance_image =
      variance_image(load_image(variances->frame(0), shape_), name_of(*variances));
  return reduction;
}

bool FileRows::is_decoded_on_host() {
  for (std::size_t i = 0; i < parts_.size(); ++i) {
    if (parts_[i].frames.size() == 0) continue;
    const FrameSurvey first = parts_[i].frames.survey(0);
    if (!first.fault && (first.route != Route::direct || settles_first(i, first.type))) return true;
  }
  return false;
}

bool FileRows::seems_present(std::size_t row) {
  return !parts_.front().frames.survey(selection_.frame_of(row * settings_.frames_per_row)).fault;
}

Frame FileRows::row(std::size_t row) {
  Frame frame = composite() ? compose_row(row) : frame_of_part(0, selection_.frame_of(row));
  frame.row = row;
  frame.factors = factors_of(scan_, row);
  for (const FactorRule& rule : kFactorRules) {
    const std::optional<Counter>& counter = scan_.*rule.counter;
    if (counter && frame.fault() == nullptr && !rule.allows(frame.factors.*rule.value)) {
      frame.mark_damaged(fmt::format("its {} {} is not {}", replaced(rule.name, "_", " "),
                                     counter->name, rule.wanted));
    }
  }
  return frame;
}

Frame FileRows::compose_row(std::size_t row) {
  const std::size_t count = settings_.frames_per_row;
  const bool with_variances = parts_.front().variances.has_value();
  std::vector<Ingredient> ingredients;
  for (std::size_t number = row * count; number < (row + 1) * count; ++number) {
    const std::size_t index = selection_.frame_of(number);
    for (std::size_t i = 0, first_row = 0; i < parts_.size(); ++i) {
      auto& [frames, variances] = parts_[i];
      ingredients.push_back({frame_of_part(i, index), frames.shape(), first_row,
                             settings_.modules[i].invalid_pixels});
      ingredients.back().frame.row = row;
      if (variances) {
        InvalidPixels negative;
        negative.below = 0;
        ingredients.push_back({variances->frame(variances->size() == 1 ? 0 : index), frames.shape(),
                               shape_.rows + first_row, negative});
      }
      first_row += frames.shape().rows;
    }
  }
  return compose(std::move(ingredients), with_variances ? stacked(shape_, shape_) : shape_);
}

}  // namespace ringfold
