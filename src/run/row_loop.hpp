// The one loop, through which every row of every job passes.
#pragma once

#include <optional>
#include <utility>

#include "source/source.hpp"

namespace ringfold {

/// Takes batches from `source` to `workers`, which put their rows into `result`. It does not wait
/// for the last ones, so that the next scan's batches can follow at once.
///
/// Returns why the source paused. Returns nothing if the result has failed, or if `keep_going`,
/// which the workers ask while there is no room for a batch, has said no.
template <class Workers, class Rows, class KeepGoing>
std::optional<Pause> run_rows(Source& source, const Demand& demand, Workers& workers, Rows& result,
                              const KeepGoing& keep_going) {
  while (!result.has_failed()) {
    Step step = source.next(demand);
    if (const Pause* pause = std::get_if<Pause>(&step)) return *pause;
    if (!workers.feed(std::get<Batch>(std::move(step)), result, keep_going)) break;
  }
  return std::nullopt;
}

}  // namespace ringfold
