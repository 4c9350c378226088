// ringfold inspect
#include <array>
#include <map>
#include <set>

#include "commands.hpp"
#include "input/frame_set.hpp"
#include "input/input_names.hpp"
#include "print_facts.hpp"

namespace ringfold::app {
namespace {

constexpr std::array kRouteNames{"direct", "workers", "H5Dread"};

/// What the frames' indexes and links show. No pixel is read, so a damaged chunk goes unnoticed.
struct Census {
  std::set<std::string> types;
  std::set<std::string> codecs;
  std::map<std::string, std::size_t> routes;
  std::size_t missing = 0;
  std::size_t damaged = 0;
  /// The first frame with each of the first few faults.
  std::map<std::string, std::size_t> faults;

  void add(const FrameSurvey& frame, std::size_t index) {
    constexpr std::size_t kMostFaults = 100;
    if (frame.fault) {
      ++(frame.fault->status == FrameStatus::missing ? missing : damaged);
      if (faults.size() < kMostFaults) faults.emplace(frame.fault->reason, index);
      return;
    }
    types.emplace(name_of(frame.type));
    codecs.insert(frame.codec);
    ++routes[kRouteNames.at(static_cast<std::size_t>(frame.route))];
  }
};

/// Nearly always there is one.
Facts joined(const std::set<std::string>& names) {
  std::string text;
  for (const std::string& name : names) text += (text.empty() ? "" : ", ") + name;
  return text.empty() ? Facts() : Facts(text);
}

}  // namespace

int run(const InspectCommand& command) {
  FrameSet frames(expand_inputs({command.input}), {command.channel});
  Census census;
  for (std::size_t index = 0; index < frames.size(); ++index)
    census.add(frames.survey(index), index);

  Facts stacks = Facts::array();
  for (const Input& input : frames.inputs()) stacks.push_back(input.title());
  Facts files = Facts::array();
  for (const auto& file : frames.links().files) files.push_back(file.first);
  std::map<std::size_t, std::string> faults_in_order;
  for (const auto& [reason, index] : census.faults) faults_in_order[index] = reason;
  Facts faults = Facts::array();
  for (const auto& [index, reason] : faults_in_order)
    faults.push_back("frame " + std::to_string(index) + ": " + reason);
  const std::vector<std::size_t>& scan_shape = frames.inputs().front().facts->info.scan_shape;

  print_facts({{"stacks", stacks},
               {"frames", frames.size()},
               {"scan_shape",
                frames.inputs().size() == 1 && scan_shape.size() > 1 ? Facts(scan_shape) : Facts()},
               {"shape", {frames.shape().rows, frames.shape().columns}},
               {"type", joined(census.types)},
               {"codec", joined(census.codecs)},
               {"read_by", census.routes},
               {"masked_pixels", frames.mask().size() - static_cast<std::size_t>(
                                                            std::ranges::count(frames.mask(), 0))},
               {"missing_frames", census.missing},
               {"damaged_frames", census.damaged},
               {"faults", faults},
               {"files", files},
               {"missing_sources", frames.links().missing},
               {"warnings", frames.warnings()}},
              command.json);
  return kSuccess;
}

}  // namespace ringfold::app
