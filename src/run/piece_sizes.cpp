#include "run/piece_sizes.hpp"

#include <algorithm>

#include "platform/arithmetic.hpp"

namespace ringfold {
namespace {

/// Carriers that differ in speed, or in when they arrive, end within a piece of each other.
constexpr std::size_t kPiecesACarrier = 8;
constexpr std::size_t kLeastPieceRows = 8;
/// A part with Totals holds 48 bytes a pixel, and the workers drain after each.
constexpr std::size_t kPiecesACarrierWithTotals = 2;
constexpr std::size_t kLeastPieceRowsWithTotals = 1000;

/// Between two hands, a carrier idles while its workers drain and the messages go round.
constexpr double kShortestHandSeconds = 1;
constexpr double kLongestHandSeconds = 30;

}  // namespace

std::size_t count_pieces(std::size_t rows, std::size_t rows_left, std::size_t job_rows,
                         Carriers carriers, bool has_totals) {
  const std::size_t all = carriers.count;
  // Parts have to be merged, so a scan stays whole while the others have enough to do meanwhile.
  if (all == 1 || 2 * all * rows <= rows_left) return 1;
  if (carriers.are_fixed) return std::min(all, rows);
  if (has_totals) {
    const std::size_t count = divide_up(rows * all * kPiecesACarrierWithTotals, job_rows);
    return std::max<std::size_t>(std::min({count, all, rows / kLeastPieceRowsWithTotals}), 1);
  }
  const std::size_t count =
      std::min(divide_up(rows * all * kPiecesACarrier, job_rows), rows / kLeastPieceRows);
  return count > all ? count - count % all : std::max<std::size_t>(count, 1);
}

double hand_rows(std::size_t rows_left, std::size_t carriers, double rows_per_second) {
  const auto left = static_cast<double>(rows_left);
  const auto all = static_cast<double>(carriers);
  const double shortest = std::min(rows_per_second * kShortestHandSeconds, left / all);
  return std::min(std::max(left / (2 * all - 1), shortest), rows_per_second * kLongestHandSeconds);
}

}  // namespace ringfold
