// The two ends at which a recorder meets ZeroMQ.
#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <string>
#include <vector>
#include <zmq.hpp>

#include "input/stream_address.hpp"
#include "platform/buffer.hpp"
#include "platform/stopwatch.hpp"

namespace ringfold {

/// Holds one message's parts, for as long as a writer or the relay needs them.
struct MessageParts {
  std::vector<zmq::message_t> parts;
  std::vector<ByteView> views;
  std::size_t size_bytes = 0;
};

using SharedParts = std::shared_ptr<MessageParts>;

/// One thread at a time may use it.
class Inlet {
 public:
  Inlet(zmq::context_t& context, const StreamAddress& address);

  /// Returns null if no message comes within a few milliseconds.
  SharedParts receive();
  /// This is 0 while it is connected.
  [[nodiscard]] double unconnected_seconds() const {
    return is_connected_ ? 0 : since_change_.seconds();
  }
  [[nodiscard]] bool has_been_connected() const { return has_been_connected_; }

 private:
  void follow_connection();

  std::string endpoint_;
  zmq::socket_t socket_;
  zmq::socket_t monitor_;
  bool is_connected_ = false;
  bool has_been_connected_ = false;
  bool must_connect_anew_ = false;
  Stopwatch since_change_;
};

/// Offers each message to one receiver, as the detector does. One thread at a time may use it.
class Relay {
 public:
  /// Throws if it cannot listen there.
  Relay(zmq::context_t& context, const std::string& endpoint);

  /// Returns false, and drops the message, if too many are waiting already.
  bool offer(const SharedParts& message);
  /// Sends what the receiver has room for.
  void flush();
  /// Tells whether it is worth waiting, because a receiver is there but is slow.
  [[nodiscard]] bool asks_for_pause() const;
  /// Waits for a receiver that is still taking messages, and returns how many it has not got.
  std::size_t finish();

 private:
  [[nodiscard]] bool is_full() const;

  zmq::socket_t socket_;
  std::deque<SharedParts> waiting_;
  std::size_t waiting_bytes_ = 0;
  Stopwatch since_sent_;
};

}  // namespace ringfold
