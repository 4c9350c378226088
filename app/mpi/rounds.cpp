#include "mpi/rounds.hpp"

#include <algorithm>
#include <optional>

#include "mpi/stack_reduction.hpp"
#include "run/report_json.hpp"

namespace ringfold::mpi {
namespace {

/// The first rank sends this to all at the start of a round.
struct Round {
  bool has_work = false;
  /// The first rank merges a scan, for which it needs the Totals of all.
  bool adds_totals = false;

  NLOHMANN_DEFINE_TYPE_INTRUSIVE(Round, has_work, adds_totals)
};

std::vector<Carrier> list_carriers(const std::vector<std::string>& hosts) {
  const bool has_several_hosts = std::ranges::count(hosts, hosts.front()) < std::ssize(hosts);
  std::vector<Carrier> carriers;
  carriers.reserve(hosts.size());
  for (const std::string& host : hosts)
    carriers.push_back(
        {fmt::format("{}, rank {}", host, carriers.size()), host, has_several_hosts});
  return carriers;
}

Report carry(const std::string& message, Runtime& runtime, const Settings& settings,
             const Totals& totals, Observer& observer) {
  Hand hand;
  decode(message, hand);
  if (hand.pieces.empty()) return {};
  const Scan& first = hand.pieces.front();
  Report report = hand.parts > 0
                      ? merge_pieces(first.output, hand.parts, kDefaultPatienceSeconds, totals)
                      : integrate_pieces(runtime, settings, hand, kInputPatienceSeconds, observer);
  if (report.failure && !first.is_in_folder) std::rethrow_exception(report.failure);
  return report;
}

std::vector<Report> exchange_reports(const Ranks& ranks, const Report& own) {
  std::vector<Report> reports;
  for (const std::string& message : ranks.exchange_bytes(encode(own)))
    decode(message, reports.emplace_back());
  return reports;
}

}  // namespace

std::string carry_rounds(const Ranks& ranks, Dealer* dealer, const Settings& settings,
                         Observer& observer) {
  const std::vector<std::string> hosts = ranks.exchange_bytes(ranks.host());
  const std::vector<Carrier> carriers = list_carriers(hosts);
  Runtime runtime(settings);
  // A rank without its device ends the job here, before any work.
  observer.warn(runtime.device().warning());
  std::optional<StackReduction> reduction;
  if (settings.needs_totals()) reduction.emplace(ranks, runtime);

  for (;;) {
    std::vector<Hand> hands;
    std::vector<std::string> messages;
    Round round;
    if (dealer != nullptr && dealer->has_work()) {
      hands = dealer->deal_round(hosts);
      for (const Hand& hand : hands) messages.push_back(encode(hand));
      round = {true, hands.front().parts > 0};
    }
    ranks.share(round).get_to(round);
    if (!round.has_work) break;
    const std::string own = Ranks::scatter_bytes(messages);
    // The Totals of a scan that has failed are dropped.
    const Totals totals =
        reduction && round.adds_totals ? reduction->reduce() : runtime.take_totals();
    const std::vector<Report> reports =
        exchange_reports(ranks, carry(own, runtime, settings, totals, observer));
    if (dealer == nullptr) continue;
    if (std::ranges::any_of(reports, &Report::interrupted)) dealer->stop();
    for (std::size_t rank = 0; rank < reports.size(); ++rank)
      dealer->settle(hands[rank], reports[rank], carriers[rank]);
  }
  if (reduction) reduction->close();

  // Ranks on one host read the same counters, which the host's name tells from those of others.
  Report last;
  last.energy = runtime.end_energy();
  for (EnergyReading& reading : last.energy) reading.counter += " on " + ranks.host();
  last.notices = observer.take_notices();
  for (const Report& report : exchange_reports(ranks, last)) {
    if (dealer != nullptr) dealer->settle({}, report, carriers.front());
  }
  return reduction ? reduction->route() : "";
}

}  // namespace ringfold::mpi
