#include "stream/sockets.hpp"

#include <thread>
#include <utility>

#include "codec/byte_order.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

/// ZeroMQ counts messages and not bytes, so its queues are short and ours hold the rest.
constexpr int kQueuedMessages = 32;
/// A header of version 1 has nine, but a sender may join messages.
constexpr std::size_t kMostParts = 1024;
constexpr int kReceivingPatienceMs = 10;
constexpr std::size_t kMostRelayedBytes = std::size_t{256} << 20;
/// A receiver that has taken nothing for so long is not waited for.
constexpr double kRelayPatienceSeconds = 2;

}  // namespace

Inlet::Inlet(zmq::context_t& context, const StreamAddress& address)
    : endpoint_(address.endpoint()),
      socket_(context, zmq::socket_type::pull),
      monitor_(context, zmq::socket_type::pair) {
  constexpr const char* kMonitor = "inproc://connection";
  socket_.set(zmq::sockopt::rcvhwm, kQueuedMessages);
  socket_.set(zmq::sockopt::maxmsgsize, std::int64_t{limits::kChunkBytes});
  socket_.set(zmq::sockopt::rcvtimeo, kReceivingPatienceMs);
  socket_.set(zmq::sockopt::linger, 0);
  socket_.set(zmq::sockopt::ipv6, address.host.starts_with('['));
  // A control unit that loses its power says nothing.
  socket_.set(zmq::sockopt::tcp_keepalive, 1);
  socket_.set(zmq::sockopt::tcp_keepalive_idle, 10);
  monitor_.set(zmq::sockopt::linger, 0);
  zmq_socket_monitor(socket_.handle(), kMonitor,
                     ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_DISCONNECTED);
  monitor_.connect(kMonitor);
  try {
    socket_.connect(endpoint_);
  } catch (const zmq::error_t& error) {
    fail<UsageError>("{}: cannot connect: {}", address.name(), error.what());
  }
}

void Inlet::follow_connection() {
  for (zmq::message_t event; monitor_.recv(event, zmq::recv_flags::dontwait);) {
    if (!event.more()) continue;
    const bool was_connected = is_connected_;
    must_connect_anew_ =
        load_little_endian<std::uint16_t>(event.data<std::uint8_t>()) == ZMQ_EVENT_DISCONNECTED;
    is_connected_ = !must_connect_anew_;
    has_been_connected_ |= is_connected_;
    if (is_connected_ != was_connected) since_change_.lap();
  }
  // ZeroMQ gives up for good on a peer that has broken the protocol or the limit on sizes.
  if (!must_connect_anew_ || since_change_.seconds() < 1) return;
  must_connect_anew_ = false;
  zmq_disconnect(socket_.handle(), endpoint_.c_str());
  socket_.connect(endpoint_);
}

SharedParts Inlet::receive() {
  zmq::message_t part;
  if (!socket_.recv(part)) {
    follow_connection();
    return nullptr;
  }
  auto message = std::make_shared<MessageParts>();
  for (bool has_more = true; has_more;) {
    has_more = part.more();
    message->size_bytes += part.size() + sizeof part;
    if (message->parts.size() < kMostParts) message->parts.push_back(std::exchange(part, {}));
    has_more = has_more && socket_.recv(part);
  }
  for (const zmq::message_t& own : message->parts)
    message->views.emplace_back(own.data<std::uint8_t>(), own.size());
  has_been_connected_ = true;
  return message;
}

Relay::Relay(zmq::context_t& context, const std::string& endpoint)
    : socket_(context, zmq::socket_type::push) {
  socket_.set(zmq::sockopt::sndhwm, kQueuedMessages);
  socket_.set(zmq::sockopt::linger, static_cast<int>(1e3 * kRelayPatienceSeconds));
  try {
    socket_.bind(endpoint);
  } catch (const zmq::error_t& error) {
    fail("--relay {}: cannot listen there, as on tcp://127.0.0.1:31002: {}", endpoint,
         error.what());
  }
}

bool Relay::is_full() const { return waiting_bytes_ > kMostRelayedBytes; }

bool Relay::asks_for_pause() const {
  return is_full() && since_sent_.seconds() < kRelayPatienceSeconds;
}

bool Relay::offer(const SharedParts& message) {
  if (is_full()) return false;
  if (waiting_.empty()) since_sent_.lap();
  waiting_.push_back(message);
  waiting_bytes_ += message->size_bytes;
  flush();
  return true;
}

void Relay::flush() {
  for (; !waiting_.empty(); waiting_.pop_front()) {
    std::vector<zmq::message_t>& parts = waiting_.front()->parts;
    for (zmq::message_t& part : parts) {
      // The copy shares the bytes. Only a message's first part can be refused.
      zmq::message_t copy;
      copy.copy(part);
      const auto more = &part == &parts.back() ? zmq::send_flags::none : zmq::send_flags::sndmore;
      if (!socket_.send(copy, more | zmq::send_flags::dontwait)) return;
    }
    waiting_bytes_ -= waiting_.front()->size_bytes;
    since_sent_.lap();
  }
}

std::size_t Relay::finish() {
  for (flush(); !waiting_.empty() && since_sent_.seconds() < kRelayPatienceSeconds; flush())
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return waiting_.size();
}

}  // namespace ringfold
