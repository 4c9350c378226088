// ringfold-mpi: the options of `ringfold integrate`, with a rank for each GPU or CPU node.
#include <optional>
#include <set>

#include "job/options/expanded_globs.hpp"
#include "mpi/node_share.hpp"
#include "mpi/shared_job.hpp"
#include "outcome.hpp"
#include "parsing.hpp"
#include "ringfold/version.hpp"
#include "shell.hpp"

namespace ringfold::mpi {
namespace {

using Words = std::vector<std::string>;

constexpr int kGoOn = -1;

void print_warning(const std::string& warning) { app::print_line("ringfold: warning: " + warning); }

class Program {
 public:
  Program(const Ranks& ranks, Words arguments) : ranks_(ranks), arguments_(std::move(arguments)) {}

  int run() {
    app::prepare_process();
    // The first rank alone reads the command, so that a mistake in it is told once.
    const int early =
        ranks_.share(ranks_.is_first() ? app::run_guarded([&] { return prepare(); }) : kGoOn);
    if (early != kGoOn) return early;
    ranks_.share(schedule_).get_to(schedule_);
    const std::string prefix = fmt::format("rank {} on {}: ", ranks_.rank(), ranks_.host());
    if (const int code = app::run_guarded([&] { return work(prefix); }, prefix); code != kGoOn)
      Ranks::abort(code);
    return ranks_.share(ranks_.is_first() ? app::run_guarded([&] { return conclude(); }) : 0);
  }

 private:
  std::optional<int> read_command() {
    CLI::App parser("Fold each frame into a curve or a cake, on every rank of mpirun",
                    "ringfold-mpi");
    parser.set_version_flag("--version", fmt::format("ringfold {}", version()));
    parser.allow_extras();
    GeometryFiles files;
    app::add_job_options(parser, command_, files);
    const std::optional<int> code = app::parse(parser, arguments_);
    if (code) return code;
    check_expanded_globs(arguments_, command_.options.inputs);
    distribute(files, command_.options);
    return std::nullopt;
  }

  int prepare() {
    if (const auto code = read_command()) return *code;
    campaign_ = std::make_unique<Campaign>(read_settings(command_.options));
    schedule_ = make_schedule(*campaign_, ranks_.count());
    std::ranges::for_each(campaign_->take_warnings(), print_warning);
    outcome_.report.scans = schedule_.scans;
    return campaign_->list().settings().options.dry_run ? conclude() : kGoOn;
  }

  int work(const std::string& prefix) {
    if (!ranks_.is_first()) static_cast<void>(read_command());
    Settings settings = read_settings(command_.options);
    take_share_of_node(ranks_, settings);
    const std::optional<std::string> device_warning = agree_on_device(ranks_, settings);
    app::ProgressDisplay display;
    JobObserver observer =
        app::observer_for(display, "ringfold-mpi " + app::shell_command(arguments_),
                          command_.quiet || !ranks_.is_first());
    // Most warnings are the same on every rank, so they are gathered. One of a delay cannot wait.
    std::set<std::string> warnings;
    observer.on_warning = [&, print = observer.on_warning](const std::string& warning) {
      if (warning.starts_with(kRetryWarning)) {
        print(prefix + warning);
      } else if (warnings.insert(warning).second && ranks_.is_first()) {
        print(warning);
      }
    };
    if (device_warning) observer.on_warning(*device_warning);
    outcome_ = run_shared(ranks_, settings, schedule_, observer);
    for (const Message& others : ranks_.exchange(warnings)) {
      for (const Message& warning : others) observer.on_warning(warning);
    }
    return kGoOn;
  }

  int conclude() {
    JobObserver observer;
    observer.on_warning = print_warning;
    const JobReport report = campaign_->conclude(outcome_.report, observer, outcome_.energy);
    if (!outcome_.route.empty() && !command_.quiet)
      app::print_line("The stack's sums were reduced by " + outcome_.route);
    return app::print_outcome(report, campaign_->list().settings().options.dry_run, command_.quiet);
  }

  const Ranks& ranks_;
  Words arguments_;
  app::IntegrateCommand command_;
  /// On the first rank.
  std::unique_ptr<Campaign> campaign_;
  Schedule schedule_;
  SharedOutcome outcome_;
};

}  // namespace
}  // namespace ringfold::mpi

// NOLINTNEXTLINE(bugprone-exception-escape): that ends the rank, and so the job.
int main(int argc, char** argv) {
  const ringfold::mpi::Ranks ranks;
  return ringfold::mpi::Program(ranks, {argv + std::min(argc, 1), argv + argc}).run();
}
