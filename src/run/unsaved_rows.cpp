#include "run/unsaved_rows.hpp"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "input/frame_set.hpp"
#include "input/input_names.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"
#include "result/output_file.hpp"
#include "result/reader.hpp"

namespace ringfold {
namespace {

/// A resume keeps the rows of any other partial file, or says what is wrong with it.
std::vector<FrameStatus> status_if_provisional(const std::string& path) {
  try {
    const ResultReader partial(path);
    return partial.fingerprint().is_provisional() ? partial.status() : std::vector<FrameStatus>();
  } catch (const Error&) {
    return {};
  }
}

std::size_t count_unsaved_rows(const Settings& settings, const std::vector<FrameStatus>& status) {
  std::vector<bool> is_unsaved(status.size());
  for (const auto& module : settings.modules) {
    FrameSet saved({parse_input_name(module.files.inputs.front())},
                   frame_set_options(settings.options));
    for (std::size_t frame = 0; frame < status.size() * settings.frames_per_row; ++frame) {
      const std::size_t row = frame / settings.frames_per_row;
      if (status[row] == FrameStatus::done && (frame >= saved.size() || saved.survey(frame).fault))
        is_unsaved[row] = true;
    }
  }
  return static_cast<std::size_t>(std::ranges::count(is_unsaved, true));
}

}  // namespace

std::optional<std::string> set_aside_unsaved_rows(const Settings& settings,
                                                  const std::string& output) {
  if (!identify(OutputFile::names(output)[1])) return std::nullopt;
  // Its lock shows that no job is still writing there.
  const OutputFile file(output);
  const std::string& partial = file.partial_path();
  const std::size_t rows = count_unsaved_rows(settings, status_if_provisional(partial));
  if (rows == 0) return std::nullopt;
  std::filesystem::path aside = output;
  aside.replace_filename(aside.stem().string() + "_unsaved" + aside.extension().string() +
                         ".partial");
  if (const int error = move_file(partial, aside, false))
    fail("{}: has curves of frames that were not saved, and cannot be renamed to {}: {}", partial,
         aside.string(), errno_text(error));
  return fmt::format("{}: has {} of frames that were not saved, so it is kept as {}", partial,
                     count_of(rows, "row"), aside.string());
}

}  // namespace ringfold
