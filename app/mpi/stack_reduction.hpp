// Adds up the ranks' sums over a stack, along a binomial tree.
//
// ncclReduce and MPI_SUM would round. The sums are moved instead, and added in their exact form, so
// that the result has the bits of a single process.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "mpi/nccl.hpp"
#include "run/runtime.hpp"

namespace ringfold::mpi {

/// Every call is made by all ranks.
class StackReduction {
 public:
  /// It uses NCCL if each rank has one GPU and the library, and otherwise MPI.
  StackReduction(const Ranks& ranks, Runtime& runtime);

  /// Returns "NCCL", or "MPI" and why.
  [[nodiscard]] const std::string& route() const { return route_; }

  /// Returns the whole on the first rank, and nothing on the others. The runtimes' sums are left at
  /// 0.
  Totals reduce();
  void close();

 private:
  const Ranks& ranks_;
  Runtime& runtime_;
  std::unique_ptr<Nccl> nccl_;
  std::string route_ = "MPI";
};

}  // namespace ringfold::mpi
