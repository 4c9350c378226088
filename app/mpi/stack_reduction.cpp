#include "mpi/stack_reduction.hpp"

namespace ringfold::mpi {
namespace {

template <class Receive, class Send>
void climb_tree(const Ranks& ranks, Receive receive, Send send) {
  for (std::size_t distance = 1; distance < ranks.count(); distance *= 2) {
    if ((ranks.rank() & distance) != 0) {
      send(ranks.rank() - distance);
      return;
    }
    if (ranks.rank() + distance < ranks.count()) receive(ranks.rank() + distance);
  }
}

}  // namespace

StackReduction::StackReduction(const Ranks& ranks, Runtime& runtime)
    : ranks_(ranks), runtime_(runtime) {
  const std::vector<int>& gpus = runtime.device().gpus();
  if (!ranks.all_agree(gpus.size() == 1) || ranks.count() == 1) return;
  std::string obstacle;
  nccl_ = Nccl::connect(ranks, gpus.front(), obstacle);
  route_ = nccl_ ? "NCCL" : "MPI, because " + obstacle;
}

Totals StackReduction::reduce() {
  if (nccl_) {
    GpuStackSums& sums = *runtime_.totals_on_gpu();
    climb_tree(
        ranks_, [&](std::size_t from) { sums.add(nccl_->receive_from(from)); },
        [&](std::size_t to) { sums.give(nccl_->send_to(to)); });
    return ranks_.is_first() ? runtime_.take_totals() : Totals();
  }
  Totals totals = runtime_.take_totals();
  std::vector<PixelSums>& sums = totals.pixels;
  climb_tree(
      ranks_,
      [&](std::size_t from) {
        std::vector<PixelSums> more(sums.size());
        Ranks::receive(more, from);
        add_stack_sums(sums, more);
      },
      [&](std::size_t to) {
        Ranks::send(sums, to);
        sums = {};
      });
  return totals;
}

void StackReduction::close() {
  if (nccl_) nccl_->close();
}

}  // namespace ringfold::mpi
