#include "job/series_places.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "input/input_names.hpp"
#include "input/scans/scan_finder.hpp"
#include "job/output_names.hpp"
#include "job/protection.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"
#include "result/master_file.hpp"
#include "result/output_file.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRawEnding = "_raw.h5";

fs::path with_stem_ending(const fs::path& path, const std::string& ending) {
  return fs::path(path).replace_filename(path.stem().string() + ending + path.extension().string());
}

void check_writable_folder(const fs::path& folder) {
  std::error_code failure;
  fs::create_directories(folder, failure);
  if (failure) fail("{}: cannot make this folder: {}", folder.string(), failure.message());
  if (::access(folder.c_str(), W_OK) != 0)
    fail("{}: cannot write in this folder: {}", folder.string(), errno_text(errno));
}

}  // namespace

SeriesPlaces::SeriesPlaces(const Settings& settings, std::size_t geometry, bool to_folder)
    : settings_(settings),
      geometry_(geometry),
      to_folder_(to_folder),
      host_(parse_stream_address(settings.modules[geometry].files.inputs.front()).host) {
  const std::optional<std::string>& raw = settings.options.raw;
  if (!raw) return;
  if (raw->ends_with('/') || is_folder(*raw) || !fs::path(*raw).has_extension()) {
    raw_folder_ = *raw;
  } else if (to_folder) {
    fail<UsageError>("--raw is the file {}, but a folder of results needs a folder of frames",
                     *raw);
  }
}

std::string SeriesPlaces::raw_of(const fs::path& output) const {
  if (settings_.options.no_raw) return "";
  fs::path raw = settings_.text_output.value_or(output);
  raw.replace_filename(raw.stem().string().append(kRawEnding));
  if (raw_folder_) {
    raw = *raw_folder_ / (to_folder_ ? raw.lexically_relative(settings_.output) : raw.filename());
  } else if (settings_.options.raw) {
    raw = *settings_.options.raw;
  }
  return with_stem_ending(raw, field_of_geometry("", geometry_)).lexically_normal();
}

void SeriesPlaces::check() const {
  const JobOptions& options = settings_.options;
  if (settings_.output == settings_.attachments.spare_output && !options.raw && !options.no_raw)
    fail<UsageError>("a stream can be read only once, so it needs --output, --raw or --no-raw");
  if (options.report) check_report_path(*options.report);
  if (to_folder_) {
    name_series(options.output_template, 0, host_);
    check_writable_folder(settings_.output);
    check_master(fs::path(settings_.output) / kMasterName);
    if (raw_folder_) check_writable_folder(*raw_folder_);
    return;
  }
  const OutputFile output(settings_.output);
  const std::string raw = raw_of(settings_.output);
  if (!raw.empty() && name_is_taken(raw)) {
    throw FileError(EEXIST,
                    raw +
                        ": exists already, and a stream's frames are never replaced; "
                        "--resume finishes their result, and a new series needs another name");
  }
  if (options.resume && output.partial_exists())
    fail("{}: cannot be resumed, since its frames were not saved", output.partial_path());
  if (!options.overwrite) output.check_absent();
  protect_inputs(settings_, {settings_.output}, {});
  if (raw.empty()) return;
  const auto normal = [](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(path));
  };
  for (const std::string& other :
       {settings_.output, output.partial_path(), options.report.value_or(".")}) {
    if (normal(other) == normal(raw))
      fail<UsageError>("{}: cannot also hold the raw frames", other);
  }
  check_writable_folder(fs::absolute(raw).parent_path());
}

bool SeriesPlaces::is_free(const SeriesPlace& place) const {
  return !given_.contains(place.output + place.raw) && !name_is_taken(place.raw) &&
         (place.output.empty() ||
          std::ranges::none_of(OutputFile::names(place.output), name_is_taken));
}

SeriesPlace SeriesPlaces::place(const SeriesName& series, bool is_wanted) {
  const SeriesPlace only{settings_.output, raw_of(settings_.output)};
  if (!to_folder_ && (is_wanted || only.raw.empty())) return is_wanted ? only : SeriesPlace();
  const fs::path usual =
      to_folder_
          ? settings_.output / name_series(settings_.options.output_template, series.number, host_)
          : with_stem_ending(only.raw, fmt::format("_series_{}", series.number));
  for (int number = 1;; ++number) {
    const fs::path name = with_stem_ending(usual, number == 1 ? "" : fmt::format("_{}", number));
    SeriesPlace place = to_folder_ ? SeriesPlace{name, raw_of(name)} : SeriesPlace{"", name};
    if (!is_free(place)) continue;
    given_.insert(place.output + place.raw);
    if (!is_wanted) place.output.clear();
    return place;
  }
}

std::vector<SeriesPlace> SeriesPlaces::list_saved() const {
  if (settings_.options.no_raw) return {};
  if (!to_folder_) {
    const std::string raw = raw_of(settings_.output);
    return identify(raw) ? std::vector<SeriesPlace>{{settings_.output, raw}}
                         : std::vector<SeriesPlace>();
  }
  const fs::path folder = raw_folder_.value_or(settings_.output);
  const std::string suffix = name_series(settings_.options.output_template, 0, host_).extension();
  std::vector<SeriesPlace> saved;
  std::error_code failure;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                              failure);
       !failure && entry != fs::recursive_directory_iterator(); entry.increment(failure)) {
    const std::string name = entry->path().lexically_relative(folder);
    if (!name.ends_with(kRawEnding) || !read_raw_record(entry->path())) continue;
    saved.push_back(
        {fs::path(settings_.output) / (name.substr(0, name.size() - kRawEnding.size()) + suffix),
         entry->path()});
  }
  std::ranges::sort(saved, natural_less, &SeriesPlace::raw);
  return saved;
}

}  // namespace ringfold
