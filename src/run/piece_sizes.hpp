// How finely the Dealer cuts the work, and how much of it makes a hand.
#pragma once

#include <cstddef>

namespace ringfold {

struct Carriers {
  std::size_t count = 1;
  /// They are alike, begin together and get all their work at once, as MPI's ranks do.
  bool are_fixed = false;
};

/// The scan's `rows` are among the `rows_left` that no carrier has been given yet.
std::size_t count_pieces(std::size_t rows, std::size_t rows_left, std::size_t job_rows,
                         Carriers carriers, bool has_totals);

/// Hands shrink towards the end of a job. While the rate is unknown, and so 0, each is one piece.
double hand_rows(std::size_t rows_left, std::size_t carriers, double rows_per_second);

}  // namespace ringfold
