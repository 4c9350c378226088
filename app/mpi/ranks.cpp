#include "mpi/ranks.hpp"

#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <climits>
#include <cstdlib>
#include <thread>

#include "platform/fail.hpp"

// MPI's default handler ends the job on any error, so no call's status is looked at.
namespace ringfold::mpi {
namespace {

/// A blocking call would spin, on a core that another rank of the node could use.
void wait_for_all() {
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &request);
  for (int ended = 0;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
    MPI_Test(&request, &ended, MPI_STATUS_IGNORE);
    if (ended != 0) return;
  }
}

/// Counts are of whole pixels, since their bytes may be more than an int holds.
template <class Transfer>
void with_pixel_type(Transfer transfer) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_contiguous(sizeof(PixelSums), MPI_BYTE, &type);
  MPI_Type_commit(&type);
  transfer(type);
  MPI_Type_free(&type);
}

int size_of(const std::string& bytes) {
  return static_cast<int>(std::min<std::size_t>(bytes.size(), INT_MAX));
}

/// The last one is the sum of all sizes.
std::vector<int> offsets_of(const std::vector<int>& sizes) {
  std::vector<int> offsets{0};
  for (const int size : sizes) {
    if (size >= INT_MAX - offsets.back()) fail("the job has too many scans for MPI's messages");
    offsets.push_back(offsets.back() + size);
  }
  return offsets;
}

}  // namespace

Ranks::Ranks() {
  int number = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &number);
  MPI_Comm_rank(MPI_COMM_WORLD, &number);
  rank_ = static_cast<std::size_t>(number);
  MPI_Comm_size(MPI_COMM_WORLD, &number);
  count_ = static_cast<std::size_t>(number);
  std::array<char, MPI_MAX_PROCESSOR_NAME> name{};
  MPI_Get_processor_name(name.data(), &number);
  host_ = name.data();
}

Ranks::~Ranks() { MPI_Finalize(); }

std::vector<std::string> Ranks::exchange_bytes(const std::string& own) const {
  const int size = size_of(own);
  std::vector<int> sizes(count_);
  wait_for_all();
  MPI_Allgather(&size, 1, MPI_INT, sizes.data(), 1, MPI_INT, MPI_COMM_WORLD);
  const std::vector<int> offsets = offsets_of(sizes);
  std::string all(static_cast<std::size_t>(offsets.back()), '\0');
  MPI_Allgatherv(own.data(), size, MPI_BYTE, all.data(), sizes.data(), offsets.data(), MPI_BYTE,
                 MPI_COMM_WORLD);
  std::vector<std::string> parts;
  parts.reserve(count_);
  for (std::size_t i = 0; i < count_; ++i)
    parts.emplace_back(all.begin() + offsets[i], all.begin() + offsets[i + 1]);
  return parts;
}

std::string Ranks::scatter_bytes(const std::vector<std::string>& parts) {
  std::vector<int> sizes;
  std::string all;
  for (const std::string& part : parts) {
    sizes.push_back(size_of(part));
    all += part;
  }
  const std::vector<int> offsets = offsets_of(sizes);
  int size = 0;
  MPI_Scatter(sizes.data(), 1, MPI_INT, &size, 1, MPI_INT, 0, MPI_COMM_WORLD);
  std::string own(static_cast<std::size_t>(size), '\0');
  MPI_Scatterv(all.data(), sizes.data(), offsets.data(), MPI_BYTE, own.data(), size, MPI_BYTE, 0,
               MPI_COMM_WORLD);
  return own;
}

std::vector<Message> Ranks::exchange(const Message& own) const {
  // Unlike JSON text, CBOR keeps file names that are not UTF-8.
  std::string bytes;
  Message::to_cbor(own, bytes);
  std::vector<Message> messages;
  for (const std::string& part : exchange_bytes(bytes))
    messages.push_back(Message::from_cbor(part));
  return messages;
}

Message Ranks::share(const Message& own) const {
  return exchange(is_first() ? own : Message()).front();
}

bool Ranks::all_agree(bool own) const {
  return std::ranges::all_of(exchange(own), [](const Message& vote) { return vote.get<bool>(); });
}

void Ranks::send(std::span<const PixelSums> sums, std::size_t to) {
  with_pixel_type([&](MPI_Datatype type) {
    MPI_Send(sums.data(), static_cast<int>(sums.size()), type, static_cast<int>(to), 0,
             MPI_COMM_WORLD);
  });
}

void Ranks::receive(std::span<PixelSums> sums, std::size_t from) {
  with_pixel_type([&](MPI_Datatype type) {
    MPI_Recv(sums.data(), static_cast<int>(sums.size()), type, static_cast<int>(from), 0,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  });
}

void Ranks::abort(int exit_code) {
  MPI_Abort(MPI_COMM_WORLD, exit_code);
  std::_Exit(exit_code);
}

}  // namespace ringfold::mpi
