// NCCL, loaded when it is needed, so that neither the build nor the program depends on it.
#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "engine/engine.hpp"
#include "mpi/ranks.hpp"

namespace ringfold::mpi {

class Nccl {
 public:
  /// All ranks call this, each with its GPU. If any cannot use NCCL, all get null and the reason.
  static std::unique_ptr<Nccl> connect(const Ranks& ranks, int gpu, std::string& obstacle);

  Nccl();
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;
  ~Nccl();

  [[nodiscard]] GpuTransfer send_to(std::size_t rank) const;
  [[nodiscard]] GpuTransfer receive_from(std::size_t rank) const;

  /// All ranks call this after their last transfer. A job that fails leaves the connection open,
  /// since closing it would wait for the other ranks.
  void close();

 private:
  struct Library;

  std::unique_ptr<Library> library_;
  void* communicator_ = nullptr;
};

}  // namespace ringfold::mpi
