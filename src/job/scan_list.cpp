#include "job/scan_list.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <set>
#include <utility>

#include "export/export.hpp"
#include "input/input_names.hpp"
#include "job/past_lives.hpp"
#include "job/protection.hpp"
#include "platform/file_error.hpp"
#include "platform/text.hpp"
#include "result/master_file.hpp"
#include "result/output_file.hpp"
#include "result/own_files.hpp"

namespace ringfold {
namespace {

namespace fs = std::filesystem;

const std::vector<std::string>& inputs_of(const Settings& settings) {
  return settings.modules.front().files.inputs;
}

/// Lists the files that the job reads besides its frames.
std::vector<InputName> side_files(const Settings& settings) {
  const ModuleSettings& module = settings.modules.front();
  std::vector<InputName> names = side_images(settings, module);
  for (const std::string& file : module.poni.linked_files) names.push_back({file, std::nullopt});
  return names;
}

ScanFinder make_finder(const Settings& settings) {
  return {{settings.options.detector, frame_set_options(settings.options).channel},
          side_files(settings)};
}

bool has_folder(const std::vector<std::string>& inputs) {
  return std::ranges::any_of(expand_inputs(inputs), is_folder, &InputName::path);
}

/// Returns the deepest folder that holds all the inputs.
fs::path base_of(const std::vector<InputName>& roots) {
  std::optional<fs::path> base;
  for (const InputName& root : roots) {
    const fs::path folder = (fs::absolute(root.path) / (is_folder(root.path) ? "" : ".."))
                                .lexically_normal()
                                .parent_path();
    fs::path shared;
    const fs::path& earlier = base ? *base : folder;
    const auto end = std::ranges::mismatch(folder, earlier).in1;
    for (auto part = folder.begin(); part != end; ++part) shared /= *part;
    base = shared;
  }
  return base.value_or("/");
}

std::string name_of(const std::vector<std::string>& inputs) {
  return first_of(inputs.front(), inputs.size());
}

}  // namespace

ScanList::ScanList(const Settings& settings)
    : settings_(settings),
      finder_(make_finder(settings)),
      names_(settings.output, settings.options.output_template),
      to_folder_(wants_folder()) {
  const JobOptions& options = settings.options;
  if (to_folder_ && settings.modules.size() > 1)
    fail<UsageError>("{}: is a folder, but several geometries make one result", settings.output);
  if (settings.text_output) check_text_target(*settings.text_output, options.overwrite);
  if (!options.output_template) return;
  if (!to_folder_) fail<UsageError>("--output-template needs a folder as the output");
  check_template(*options.output_template);
}

bool ScanList::has_file_of_scans() {
  std::set<std::string> files;
  found_ = finder_.find(expand_inputs(inputs_of(settings_)));
  return std::ranges::any_of(found_.scans, [&](const FoundScan& scan) {
    return scan.shares_file && !files.insert(scan.file).second;
  });
}

bool ScanList::joins_lines() {
  const auto is_whole_file = [](const InputName& name) {
    return !name.dataset && has_hdf5_suffix(name.path) && identify(name.path);
  };
  return settings_.options.map_auto &&
         std::ranges::all_of(expand_inputs(inputs_of(settings_)), is_whole_file) &&
         has_file_of_scans();
}

bool ScanList::wants_folder() {
  const std::string& output = settings_.output;
  if (output.ends_with('/') || is_folder(output)) return true;
  if (identify(output) || has_hdf5_suffix(output) || settings_.modules.size() > 1) return false;
  if (settings_.options.output_template) return true;
  if (settings_.reads_streams()) return !fs::path(output).has_extension();
  try {
    return has_folder(inputs_of(settings_)) || has_file_of_scans();
  } catch (const Error&) {
    // An input that is yet to appear may well be a folder.
    return settings_.options.follow && !fs::path(output).has_extension();
  }
}

std::string ScanList::main_output() const {
  return to_folder_ ? (fs::path(settings_.output) / kMasterName).string() : settings_.output;
}

std::size_t ScanList::rows_of(std::size_t frames) const {
  try {
    return settings_.frames.select(frames).count() / settings_.frames_per_row;
  } catch (const Error&) {
    return 0;
  }
}

Scan ScanList::joined(const std::vector<FoundScan>& scans) const {
  Scan all{name_of(inputs_of(settings_)), {}, settings_.output};
  std::set<std::string> files;
  for (const FoundScan& scan : scans) {
    // What follows a file that is still being written has to wait.
    if (!scan.error.empty()) {
      all.error = scan.error;
      break;
    }
    if (!files.insert(scan.file).second && !settings_.options.map_auto)
      fail("{}: holds several scans; give a folder as the output, or name one as file::/dataset",
           scan.file);
    all.inputs.insert(all.inputs.end(), scan.inputs.begin(), scan.inputs.end());
  }
  return all;
}

std::vector<Scan> ScanList::look() {
  const JobOptions& options = settings_.options;
  const std::vector<std::string>& inputs = inputs_of(settings_);
  if (!to_folder_ && !options.detector &&
      (settings_.modules.size() > 1 || !(has_folder(inputs) || joins_lines()))) {
    found_ = {};
    return {{name_of(inputs), {}, settings_.output}};
  }
  const std::vector<InputName> roots = expand_inputs(inputs);
  found_ = finder_.find(roots);
  if (found_.scans.empty()) {
    fail("{}: holds no scans{}{}", name_of(inputs),
         options.detector ? " of the detector " + *options.detector : "",
         found_.warnings.empty() ? "" : "; " + found_.warnings.front());
  }
  if (!to_folder_) return {joined(std::exchange(found_.scans, {}))};

  const std::vector<fs::path> names = names_.name(found_.scans, base_of(roots));
  std::vector<Scan> scans;
  all_outputs_.clear();
  all_rows_ = 0;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const FoundScan& scan = found_.scans[i];
    all_outputs_.push_back(settings_.output / names[i]);
    all_rows_ += rows_of(scan.frames);
    if (settings_.shard && i % settings_.shard->count != settings_.shard->index) continue;
    scans.push_back({name_of(scan.inputs), scan.inputs, all_outputs_.back(), rows_of(scan.frames),
                     scan.file, scan.error, true});
  }
  return scans;
}

void ScanList::check_outputs(const std::vector<Scan>& scans) const {
  if (!to_folder_) return;
  const JobOptions& options = settings_.options;
  Links read;
  for (const std::string& file : found_.files) read.add(file, false);
  for (const InputName& file : side_files(settings_)) read.add(file.path, false);
  std::vector<std::string> outputs{main_output()};
  for (const Scan& scan : scans) outputs.push_back(scan.output);
  protect_inputs(settings_, outputs, {&read});
  check_master(main_output());
  if (options.report) check_report_path(*options.report);
  if (options.overwrite || options.resume) return;
  for (const Scan& scan : scans) {
    if (was_begun_in_past_life(scan.output)) continue;
    for (const std::string& path : {scan.output, OutputFile::names(scan.output)[1]}) {
      check_may_replace(path, OutputKind::result);
      if (identify(path))
        throw FileError(EEXIST, path +
                                    ": exists already; --resume does only what is new or "
                                    "unfinished, --overwrite does all again");
    }
  }
}

void ScanList::write_master_for(const std::vector<ScanReport>& scans) const {
  if (!to_folder_) return;
  std::vector<std::string> results;
  std::set<std::string> others(all_outputs_.begin(), all_outputs_.end());
  for (const ScanReport& scan : scans) {
    others.erase(scan.output);
    // Another machine may have written it, and this one may not see it yet.
    if (scan.state == ScanState::done || scan.state == ScanState::done_earlier)
      results.push_back(scan.output);
  }
  std::ranges::copy_if(others, std::back_inserter(results), is_result_file);
  write_master(main_output(), results);
}

}  // namespace ringfold
