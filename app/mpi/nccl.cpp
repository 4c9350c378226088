#include "mpi/nccl.hpp"

#include <dlfcn.h>

#include <array>

#include "engine/cuda/cuda_backend.hpp"
#include "platform/fail.hpp"

namespace ringfold::mpi {
namespace {

constexpr const char* kLibraryName = "libnccl.so.2";
// This, the identifier and the functions' types are NCCL's interface since version 2.7.
constexpr int kUint8 = 1;

/// Returns the first reason that any rank has.
std::string first_obstacle(const Ranks& ranks, const std::string& own) {
  for (const Message& obstacle : ranks.exchange(own)) {
    if (!obstacle.get<std::string>().empty()) return obstacle;
  }
  return "";
}

template <class Work>
std::string obstacle_to(Work work) {
  try {
    work();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

struct UniqueId {
  std::array<std::uint8_t, 128> bytes;
};

struct Nccl::Library {
  using Transfer = int (*)(void* memory, std::size_t count, int type, int peer, void* communicator,
                           void* stream);

  template <class Function>
  Function find(const char* name) const {
    if (handle == nullptr) fail("{} was not found", kLibraryName);
    void* symbol = ::dlsym(handle, name);
    if (symbol == nullptr) fail("{} is too old: it has no {}", kLibraryName, name);
    return reinterpret_cast<Function>(symbol);
  }

  void check(int status, std::string_view action) const {
    if (status != 0) fail("NCCL failed to {}: {}", action, explain(status));
  }

  /// The library is never closed, because NCCL leaves threads behind.
  void* handle = ::dlopen(kLibraryName, RTLD_NOW | RTLD_LOCAL);
  const char* (*explain)(int) = find<decltype(explain)>("ncclGetErrorString");
  int (*make_id)(UniqueId*) = find<decltype(make_id)>("ncclGetUniqueId");
  int (*join)(void**, int ranks, UniqueId, int rank) = find<decltype(join)>("ncclCommInitRank");
  int (*leave)(void*) = find<decltype(leave)>("ncclCommDestroy");
  Transfer send = find<Transfer>("ncclSend");
  Transfer receive = find<Transfer>("ncclRecv");
};

Nccl::Nccl() : library_(std::make_unique<Library>()) {}

Nccl::~Nccl() = default;

std::unique_ptr<Nccl> Nccl::connect(const Ranks& ranks, int gpu, std::string& obstacle) {
  std::unique_ptr<Nccl> nccl;
  UniqueId id{};
  obstacle = first_obstacle(ranks, obstacle_to([&] {
                              nccl = std::make_unique<Nccl>();
                              cuda::select_device(gpu);
                              if (ranks.is_first())
                                nccl->library_->check(nccl->library_->make_id(&id), "start");
                            }));
  if (!obstacle.empty()) return nullptr;
  ranks.share(id.bytes).get_to(id.bytes);
  obstacle = first_obstacle(
      ranks, obstacle_to([&] {
        nccl->library_->check(
            nccl->library_->join(&nccl->communicator_, static_cast<int>(ranks.count()), id,
                                 static_cast<int>(ranks.rank())),
            "connect the GPUs, as it does if ranks share one");
      }));
  return obstacle.empty() ? std::move(nccl) : nullptr;
}

GpuTransfer Nccl::send_to(std::size_t rank) const {
  return [this, rank](void* memory, std::size_t bytes, void* stream) {
    library_->check(
        library_->send(memory, bytes, kUint8, static_cast<int>(rank), communicator_, stream),
        "send");
  };
}

GpuTransfer Nccl::receive_from(std::size_t rank) const {
  return [this, rank](void* memory, std::size_t bytes, void* stream) {
    library_->check(
        library_->receive(memory, bytes, kUint8, static_cast<int>(rank), communicator_, stream),
        "receive");
  };
}

void Nccl::close() { library_->check(library_->leave(communicator_), "end"); }

}  // namespace ringfold::mpi
