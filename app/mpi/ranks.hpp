// The little of MPI that a job needs. Every call but `send` and `receive` is made by all ranks.
#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <span>
#include <string>
#include <vector>

#include "engine/pixel_sums.hpp"

namespace ringfold::mpi {

using Message = nlohmann::json;

/// It calls MPI_Init when it is made, and MPI_Finalize when it goes.
class Ranks {
 public:
  Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;
  ~Ranks();

  [[nodiscard]] std::size_t rank() const { return rank_; }
  [[nodiscard]] std::size_t count() const { return count_; }
  [[nodiscard]] bool is_first() const { return rank_ == 0; }
  [[nodiscard]] const std::string& host() const { return host_; }

  /// Gives every rank the messages of all.
  [[nodiscard]] std::vector<Message> exchange(const Message& own) const;
  [[nodiscard]] std::vector<std::string> exchange_bytes(const std::string& own) const;
  /// Gives each rank its own of the first rank's `parts`. The other ranks pass none.
  [[nodiscard]] static std::string scatter_bytes(const std::vector<std::string>& parts);
  /// Gives every rank the message of the first.
  [[nodiscard]] Message share(const Message& own) const;
  [[nodiscard]] bool all_agree(bool own) const;

  static void send(std::span<const PixelSums> sums, std::size_t to);
  static void receive(std::span<PixelSums> sums, std::size_t from);

  /// Ends every rank.
  [[noreturn]] static void abort(int exit_code);

 private:
  std::size_t rank_ = 0;
  std::size_t count_ = 1;
  std::string host_;
};

}  // namespace ringfold::mpi
