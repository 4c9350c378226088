// ringfold merge
#include "result/merge.hpp"

#include "commands.hpp"
#include "input/input_names.hpp"
#include "interruption.hpp"
#include "platform/fail.hpp"
#include "platform/interruption.hpp"
#include "platform/text.hpp"
#include "progress_display.hpp"
#include "run/summary.hpp"

namespace ringfold::app {

int run(const MergeCommand& command) {
  catch_interruptions();
  Merge merge{{}, command.output, command.overwrite};
  for (const InputName& name : expand_inputs(command.parts)) {
    if (name.dataset)
      fail<UsageError>("{}: a part is a whole file, without a ::/dataset", name.path);
    merge.parts.push_back(name.path);
  }
  const auto warn = [](const std::string& text) { print_line("ringfold: warning: " + text); };
  try {
    const InterruptionScope scope([] { return caught_signal() != 0; });
    const ScanReport report = merge_parts(merge, warn);
    if (report.done < report.frames) print_line("ringfold: " + describe_losses(report));
    if (!command.quiet)
      print_line(fmt::format("{} from {} in {}", count_of(report.frames, "frame"),
                             count_of(merge.parts.size(), "part"), merge.output));
    return report.done < report.frames ? kFramesLost : kSuccess;
  } catch (const Interrupted&) {
    print_line("ringfold: interrupted; the parts are as they were");
    return kInterrupted + caught_signal();
  }
}

}  // namespace ringfold::app
