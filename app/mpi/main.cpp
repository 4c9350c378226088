// ringfold-mpi: the options of `ringfold integrate`, with a rank for each GPU or CPU node.
#include <optional>

#include "examples.hpp"
#include "job/options/expanded_globs.hpp"
#include "mpi/node_share.hpp"
#include "mpi/rounds.hpp"
#include "outcome.hpp"
#include "parsing.hpp"
#include "ringfold/version.hpp"
#include "run/job.hpp"
#include "shell.hpp"
#include "source/rehearsals.hpp"

namespace ringfold::mpi {
namespace {

using Words = std::vector<std::string>;

constexpr int kGoOn = -1;

class Program {
 public:
  Program(const Ranks& ranks, Words arguments) : ranks_(ranks), arguments_(std::move(arguments)) {}

  int run() {
    // The first rank alone reads the command, so that a mistake in it is told once.
    const int early =
        ranks_.share(ranks_.is_first() ? app::run_guarded([&] { return prepare(); }) : kGoOn);
    if (early != kGoOn) return early;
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
    parser.footer(app::examples_of("mpi"));
    GeometryFiles files;
    app::add_job_options(parser, command_, files);
    const std::optional<int> code = app::parse(parser, arguments_);
    if (code) return code;
    check_expanded_globs(arguments_, command_.options.inputs);
    distribute(files, command_.options);
    return std::nullopt;
  }

  /// Holds the Dealer's side of the job, which only the first rank has.
  struct Lead {
    Lead(Settings given, Observer teller)
        : settings(std::move(given)), observer(std::move(teller)) {}

    Settings settings;
    Observer observer;
    ScanList list{settings};
    Dealer dealer{list, observer};
  };

  void warn(const std::string& text) {
    display_.clear();
    app::print_line("ringfold: warning: " + text);
  }

  int prepare() {
    if (const auto code = read_command()) return *code;
    rehearse_job(command_.options);
    lead_ = std::make_unique<Lead>(read_settings(command_.options),
                                   Observer({}, [this](const Notice& own) { warn(own.text); }));
    const bool is_dry = lead_->settings.options.dry_run;
    lead_->dealer.look_for_sharing();
    lead_->dealer.survey(is_dry ? 0 : kInputPatienceSeconds);
    return is_dry ? conclude() : kGoOn;
  }

  int work(const std::string& prefix) {
    if (!ranks_.is_first()) static_cast<void>(read_command());
    Settings settings = read_settings(command_.options);
    take_share_of_node(ranks_, settings);
    const std::optional<std::string> device_warning = agree_on_device(ranks_, settings);
    // Most warnings are the same on every rank, so those of the others come with their reports.
    const auto pass_on = [&](const Notice& notice) {
      if (notice.kind == Notice::Kind::wait) {
        warn(prefix + notice.text);
      } else if (lead_) {
        lead_->observer.notify(notice);
      }
    };
    Observer observer(app::observer_for(display_, "ringfold-mpi " + app::shell_command(arguments_),
                                        command_.quiet || !ranks_.is_first()),
                      pass_on);
    observer.warn(device_warning);
    route_ = carry_rounds(ranks_, lead_ ? &lead_->dealer : nullptr, settings, observer);
    display_.clear();
    return kGoOn;
  }

  int conclude() {
    const Report report = ringfold::conclude(lead_->list, lead_->dealer.report(), lead_->observer);
    if (!route_.empty() && !command_.quiet)
      app::print_line("The stack's sums were reduced by " + route_);
    return app::print_outcome(report, lead_->settings.options.dry_run, command_.quiet);
  }

  const Ranks& ranks_;
  Words arguments_;
  app::IntegrateCommand command_;
  app::ProgressDisplay display_;
  std::unique_ptr<Lead> lead_;
  std::string route_;
};

}  // namespace
}  // namespace ringfold::mpi

// NOLINTNEXTLINE(bugprone-exception-escape): that ends the rank, and so the job.
int main(int argc, char** argv) {
  ringfold::app::prepare_process(argc > 0 ? argv[0] : "");
  const ringfold::mpi::Ranks ranks;
  return ringfold::mpi::Program(ranks, {argv + std::min(argc, 1), argv + argc}).run();
}
