#include "source/rehearsals.hpp"

#include <algorithm>
#include <set>

#include "hdf5/rehearsal.hpp"
#include "input/counters/counter.hpp"
#include "job/scan_list.hpp"
#include "platform/stopwatch.hpp"
#include "result/output_file.hpp"
#include "result/reader.hpp"
#include "source/row_counters.hpp"

namespace ringfold {
namespace {

/// One file's error must not keep the others from being tried.
template <class Work>
void despite_errors(const Work& work) {
  try {
    work();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job meets it again, and reports it.
  }
}

bool names_hdf5_file(const InputName& name) {
  bool found = false;
  despite_errors([&] { found = !name.is_in_memory && is_hdf5(File::open_input(name.path)); });
  return found;
}

void walk_through(const InputName& name, const FrameSetOptions& options,
                  const std::vector<std::string>& counters = {}) {
  if (!names_hdf5_file(name)) return;
  despite_errors([&] {
    FrameSet frames({name}, options);
    // Where the library itself decodes the frames, trying them all would double the job.
    constexpr double kDecodingSeconds = 0.5;
    const Stopwatch age;
    for (std::size_t index = 0; index < frames.size(); ++index) {
      if (age.seconds() < kDecodingSeconds) {
        frames.frame(index);
      } else {
        frames.survey(index);
      }
    }
    Links links;
    for (const std::string& counter : counters)
      despite_errors([&] { read_counter(counter, frames, links); });
  });
}

void walk_through_scan(const Settings& settings, std::set<std::string>& walked) {
  const std::vector<std::string> counters = counter_names(settings.options);
  const auto is_new = [&](const InputName& name) {
    return walked.insert(name.path + "::" + name.dataset.value_or("")).second;
  };
  for (const ModuleSettings& module : settings.modules) {
    for (const InputName& name : expand_inputs(module.files.inputs)) {
      if (is_new(name)) walk_through(name, frame_set_options(settings.options), counters);
    }
    for (const InputName& name : side_images(settings, module)) {
      if (is_new(name)) walk_through(name, {});
    }
  }
  for (const std::string& result : {settings.output, OutputFile::names(settings.output)[1],
                                    settings.options.background.value_or("")}) {
    if (identify(result))
      despite_errors([&] { static_cast<void>(ResultReader(result).describe()); });
  }
}

}  // namespace

void rehearse_job(const JobOptions& options, const Attachments& attachments) {
  hdf5::rehearse([&] {
    const Settings settings = read_settings(options, attachments);
    std::set<std::string> walked;
    for (const Scan& scan : ScanList(settings).look())
      despite_errors([&] { walk_through_scan(settings_for(settings, scan), walked); });
  });
}

void rehearse_inputs(const std::vector<std::string>& inputs, std::optional<std::size_t> channel) {
  const std::vector<InputName> names = expand_inputs(inputs);
  if (std::ranges::none_of(names, names_hdf5_file)) return;
  hdf5::rehearse([&] {
    for (const InputName& name : names) walk_through(name, {channel});
  });
}

}  // namespace ringfold
