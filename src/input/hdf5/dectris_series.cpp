#include "input/hdf5/dectris_series.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "input/hdf5/array.hpp"
#include "platform/limits.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// A plan this far beyond the data is no count, but a series that was left open for triggers.
constexpr std::size_t kMostUnrecordedFrames = 1'000'000;

/// The paths of the group's data links, by their number.
std::map<std::size_t, std::string> data_links(hid_t file, const std::string& group_path) {
  constexpr std::string_view kPrefix = "data_";
  std::map<std::size_t, std::string> links;
  const hdf5::Handle group = hdf5::try_open(file, group_path);
  if (H5Iget_type(group) != H5I_GROUP) return links;
  for (const std::string& name : hdf5::link_names(group)) {
    if (!name.starts_with(kPrefix) || name.size() != kPrefix.size() + 6) continue;
    if (const auto number =
            parse_number<std::size_t>(std::string_view(name).substr(kPrefix.size()))) {
      links[*number] = fmt::format("{}/{}", group_path, name);
    }
  }
  return links;
}

struct DataFile {
  std::size_t number = 0;
  std::string path;
  std::size_t frames = 0;
  /// The attribute image_nr_low. A series need not start at 1.
  std::optional<std::size_t> first_image_number;
  /// What image_nr_high promises, which is more than `frames` if the file was cut short.
  std::size_t claimed_frames = 0;
  /// In the series.
  std::size_t first_frame = 0;
};

struct AbsentFile {
  std::size_t number;
  Fault fault;
};

class DectrisSeries final : public Stack {
 public:
  DectrisSeries(std::shared_ptr<const Hdf5File> file, const std::string& group_path,
                const StackOptions& options)
      : file_(std::move(file)),
        options_(options),
        name_(std::make_shared<const std::string>(file_->name)) {
    info_.name = file_->name + "::" + group_path;
    for (const auto& [number, path] : data_links(file_->handle, group_path)) look_at(number, path);
    if (present_.empty())
      fail("{}; none of its data files can be read", absent_.front().fault.reason);
    const std::optional<std::size_t> planned = planned_frames(group_path);
    number_frames(planned);
    extend_to_plan(planned);
    info_.scan_shape = {info_.frames};
    info_.fixed_length = planned == info_.frames;
    count_frames(info_.scan_shape, info_.name);
  }

  [[nodiscard]] const StackInfo& info() const override { return info_; }

  FrameSurvey survey(std::size_t index) override {
    const DataFile* holder = holder_of(index);
    if (holder != nullptr) return stack_of(*holder).survey(index - holder->first_frame);
    FrameSurvey survey;
    survey.fault = fault_at(index);
    return survey;
  }

  Frame frame(std::size_t index) override {
    const DataFile* holder = holder_of(index);
    Frame frame;
    if (holder == nullptr) {
      frame.content = fault_at(index);
      frame.source = name_;
    } else {
      frame = stack_of(*holder).frame(index - holder->first_frame);
      frame.source = open_name_;
    }
    frame.index_in_source = index;
    return frame;
  }

  void list_links(Links& links) override {
    for (const DataFile& data : present_) stack_of(data).list_links(links);
    for (const AbsentFile& data : absent_) links.missing.insert(data.fault.reason);
  }

  PixelFacts pixel_facts() override { return stack_of(present_.front()).pixel_facts(); }

  std::optional<Sensor> sensor() override { return stack_of(present_.front()).sensor(); }

 private:
  void look_at(std::size_t number, const std::string& path) {
    DataFile data;
    data.number = number;
    data.path = path;
    if (const auto fault = fault_of([&] { open_dataset(file_->handle, file_->name, path); })) {
      absent_.push_back({number, *fault});
      return;
    }
    const auto stack = open_dataset_stack(file_, path, options_);
    if (present_.empty()) info_.shape = stack->info().shape;
    if (stack->info().shape != info_.shape) {
      fail("{}: its frames are {}, but those before it are {}", stack->info().name,
           to_string(stack->info().shape), to_string(info_.shape));
    }
    data.claimed_frames = data.frames = stack->info().frames;
    if (const auto& numbers = stack->info().image_numbers) {
      data.first_image_number = numbers->first;
      data.claimed_frames = numbers->second - numbers->first + 1;
      if (data.frames > data.claimed_frames) {
        fail("{}: holds {} frames, but its attributes number only {}", stack->info().name,
             data.frames, data.claimed_frames);
      }
    }
    present_.push_back(std::move(data));
  }

  /// Every file but the last has the same length. 0 if none of those is present.
  [[nodiscard]] std::size_t find_frames_per_file() const {
    const std::size_t last_number =
        std::max(present_.back().number, absent_.empty() ? 0 : absent_.back().number);
    std::size_t frames = 0;
    for (const DataFile& data : present_) {
      if (data.number != last_number) frames = std::max(frames, data.claimed_frames);
    }
    return frames;
  }

  void number_frames(std::optional<std::size_t> planned) {
    frames_per_file_ = find_frames_per_file();
    const DataFile* previous = nullptr;
    for (DataFile& data : present_) {
      const std::size_t previous_number = previous != nullptr ? previous->number : 0;
      const std::size_t skipped_files = data.number - std::min(data.number, previous_number + 1);
      if (previous != nullptr && previous->first_image_number && data.first_image_number) {
        if (*data.first_image_number < *previous->first_image_number + previous->frames) {
          fail("{}::{}: its image numbers overlap those of the file before it", file_->name,
               data.path);
        }
        data.first_frame =
            previous->first_frame + *data.first_image_number - *previous->first_image_number;
      } else if (skipped_files == 0 || frames_per_file_ > 0) {
        data.first_frame = info_.frames + skipped_files * frames_per_file_;
      } else if (const std::size_t low = data.first_image_number.value_or(0);
                 low > 1 && low - 1 + data.frames <= planned.value_or(limits::kFrames)) {
        // Within the plan, the series can be taken to have started at 1.
        data.first_frame = low - 1;
      } else {
        fail("{}::{}: the files before it are absent, and nothing says how many frames they held",
             file_->name, data.path);
      }
      info_.frames = data.first_frame + data.claimed_frames;
      previous = &data;
    }
  }

  [[nodiscard]] std::optional<std::size_t> planned_frames(const std::string& group_path) const {
    const std::string settings =
        group_path.substr(0, group_path.find('/', 1)) + "/instrument/detector/detectorSpecific/";
    auto images = hdf5::read_count(file_->handle, settings + "nimages");
    const std::size_t triggers = hdf5::read_count(file_->handle, settings + "ntrigger").value_or(1);
    // In the "enable" modes each trigger takes one image, whatever nimages says.
    const auto mode = hdf5::read_texts(file_->handle, settings + "trigger_mode");
    if (!mode.empty() && (mode.front() == "exte" || mode.front() == "inte")) images = 1;
    if (!images || *images >= limits::kFrames || triggers >= limits::kFrames) return std::nullopt;
    return *images * triggers;
  }

  void extend_to_plan(std::optional<std::size_t> planned) {
    std::size_t found = 0;
    for (const DataFile& data : present_) found += data.frames;
    if (planned && *planned != found) {
      info_.warnings.push_back(fmt::format("{}: {} were planned and {} found", file_->name,
                                           count_of(*planned, "frame"), found));
    }
    if (planned && *planned > info_.frames && *planned - info_.frames <= kMostUnrecordedFrames) {
      info_.frames = *planned;
    } else if (!absent_.empty() && absent_.back().number > present_.back().number &&
               planned != found) {
      // How much the absent files at the end held is unknown, but their loss must show.
      const std::size_t lost_files = absent_.back().number - present_.back().number;
      info_.frames +=
          std::clamp<std::size_t>(lost_files * frames_per_file_, 1, kMostUnrecordedFrames);
    }
  }

  /// The last present file that starts at or before a frame.
  [[nodiscard]] const DataFile* file_before(std::size_t index) const {
    const auto after = std::ranges::upper_bound(present_, index, {}, &DataFile::first_frame);
    return after == present_.begin() ? nullptr : &*std::prev(after);
  }

  [[nodiscard]] const DataFile* holder_of(std::size_t index) const {
    const DataFile* data = file_before(index);
    return data != nullptr && index < data->first_frame + data->frames ? data : nullptr;
  }

  [[nodiscard]] Fault fault_at(std::size_t index) const {
    const DataFile* before = file_before(index);
    const std::size_t hole_start =
        before != nullptr ? before->first_frame + before->claimed_frames : 0;
    if (index < hole_start)
      return {FrameStatus::missing, fmt::format("{} ends before it", before->path)};
    const std::size_t number = (before != nullptr ? before->number : 0) + 1 +
                               (frames_per_file_ > 0 ? (index - hole_start) / frames_per_file_ : 0);
    const auto absent = std::ranges::lower_bound(absent_, number, {}, &AbsentFile::number);
    if (absent != absent_.end() && absent->number == number) return absent->fault;
    return {FrameStatus::missing, "it was planned, but no data file holds it"};
  }

  /// Only one data file is open at a time.
  Stack& stack_of(const DataFile& data) {
    if (open_file_ != &data) {
      open_stack_ = open_dataset_stack(file_, data.path, options_);
      open_file_ = &data;
      const auto link = hdf5::external_link(file_->handle, data.path);
      open_name_ = std::make_shared<const std::string>(
          fmt::format("{} ({})", file_->name, link ? link->file : data.path));
    }
    return *open_stack_;
  }

  std::shared_ptr<const Hdf5File> file_;
  StackOptions options_;
  std::shared_ptr<const std::string> name_;
  StackInfo info_;
  std::vector<DataFile> present_;
  std::vector<AbsentFile> absent_;
  std::size_t frames_per_file_ = 0;

  const DataFile* open_file_ = nullptr;
  std::unique_ptr<Stack> open_stack_;
  std::shared_ptr<const std::string> open_name_;
};

}  // namespace

bool is_dectris_series(hid_t file, const std::string& group_path) {
  return !data_links(file, group_path).empty();
}

std::unique_ptr<Stack> open_dectris_series(std::shared_ptr<const Hdf5File> file,
                                           const std::string& group_path,
                                           const StackOptions& options) {
  return std::make_unique<DectrisSeries>(std::move(file), group_path, options);
}

}  // namespace ringfold
