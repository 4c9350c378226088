#include "tools/compress/frame_source.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "input/input_names.hpp"
#include "input/scans/scan_finder.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "result/fault_log.hpp"

namespace ringfold {

FrameSource::FrameSource(const CompressOptions& options)
    : stack_options_{options.channel, false},
      slice_(options.frames ? FrameList(*options.frames) : FrameList()),
      inputs_(list_inputs(options.inputs),
              {.channel = options.channel, .finds_series_gaps = !options.no_series_gaps}) {
  if (inputs_.size() == 0) fail("{}: holds no frames", inputs_.inputs().front().title());
  selection_ = slice_.select(inputs_.size());
  type_ = first_type();
  // Most changes of type show here, and not after hours of work.
  const std::size_t last = selection_.frame_of(rows() - 1);
  if (const FrameSurvey survey = inputs_.survey(last); !survey.fault && survey.type != type_)
    check_type(inputs_.frame(last));
  files_.add(inputs_.links());
  std::ranges::copy(inputs_.warnings(), std::back_inserter(warnings_));
}

std::vector<InputName> FrameSource::list_inputs(const std::vector<std::string>& texts) {
  std::vector<InputName> names;
  for (const InputName& root : expand_inputs(texts)) {
    if (!is_folder(root.path)) {
      names.push_back(root);
      continue;
    }
    // The output is not left out of the search: nothing tells it from a detector's file.
    const FoundScans found = ScanFinder({std::nullopt, stack_options_.channel}, {}).find({root});
    if (found.scans.empty()) {
      fail("{}: holds no scans{}", root.path,
           found.warnings.empty() ? "" : "; " + found.warnings.front());
    }
    std::set<std::string> scan_files;
    for (const FoundScan& scan : found.scans) {
      if (!scan.error.empty()) throw Error(scan.error);
      if (!scan_files.insert(scan.file).second)
        fail("{}: holds several scans; name one as file::/dataset", scan.file);
      std::ranges::transform(scan.inputs, std::back_inserter(names), parse_input_name);
    }
    for (const std::string& file : found.files) files_.add(file, false);
    std::ranges::copy(found.warnings, std::back_inserter(warnings_));
  }
  return names;
}

PixelType FrameSource::first_type() {
  for (std::size_t row = 0; row < rows(); ++row) {
    check_interruption();
    if (const FrameSurvey survey = inputs_.survey(selection_.frame_of(row)); !survey.fault)
      return survey.type;
  }
  const Frame first = inputs_.frame(selection_.frame_of(0));
  if (const Fault* fault = first.fault()) fail_unreadable({first.place() + ": " + fault->reason});
  return first.type;
}

std::vector<std::size_t> FrameSource::scan_shape() const {
  const std::vector<std::size_t>& own = inputs_.inputs().front().facts->info.scan_shape;
  const bool one_whole_scan = inputs_.inputs().size() == 1 && rows() == inputs_.size();
  return one_whole_scan && !own.empty() ? own : std::vector{rows()};
}

const std::shared_ptr<const Gaps>& FrameSource::gaps_at(std::size_t index) {
  const Input& input = inputs_.holder_of(index);
  // Gaps are part of the mask, and only HDF5 has them.
  if (std::exchange(gaps_input_, &input) == &input || inputs_.mask().empty()) return gaps_;
  gaps_.reset();
  if (input.dataset().empty()) return gaps_;
  const std::vector<std::uint8_t> unmapped =
      open_stack(input.name(), stack_options_)->unmapped_pixels();
  if (!unmapped.empty()) gaps_ = std::make_shared<const Gaps>(unmapped, type_);
  return gaps_;
}

void FrameSource::check_type(const Frame& frame) const {
  // A wider type would hold the values, but would turn the markers of bad pixels into counts.
  if (frame.fault() == nullptr && frame.type != type_) {
    fail(
        "{}: its pixels are {}, but the first frame's are {}; compress each type to a file of its "
        "own",
        frame.place(), name_of(frame.type), name_of(type_));
  }
}

SourceFrame FrameSource::locate(std::size_t row) {
  const std::size_t index = selection_.frame_of(row);
  Frame frame = inputs_.frame(index);
  frame.row = row;
  if (frame.fault() != nullptr) return {std::move(frame), nullptr};
  check_type(frame);
  return {std::move(frame), gaps_at(index)};
}

}  // namespace ringfold
