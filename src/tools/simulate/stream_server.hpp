// Plays a detector on loopback, which sends a simulated stack to whoever connects.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "input/stream_address.hpp"

namespace ringfold {

struct Serving {
  /// With 0, any free one is taken.
  std::optional<int> port;
  bool is_legacy = false;
  /// Without this, frames go as fast as they are taken.
  std::optional<double> frames_per_second;
  std::optional<std::size_t> series;
};

class StreamServer {
 public:
  /// Listens at once, so that a port that is taken shows before any frame is drawn.
  explicit StreamServer(const Serving& serving);
  StreamServer(const StreamServer&) = delete;
  StreamServer& operator=(const StreamServer&) = delete;
  /// Waits until all has been sent.
  ~StreamServer();

  [[nodiscard]] const StreamAddress& address() const { return address_; }
  /// Waits for a receiver. A series of more `frames` than the stack has repeats them.
  void send(const std::string& stack_path, std::optional<std::size_t> frames);

 private:
  struct Socket;

  Serving serving_;
  StreamAddress address_;
  std::unique_ptr<Socket> socket_;
};

}  // namespace ringfold
