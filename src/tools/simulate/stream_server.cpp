#include "tools/simulate/stream_server.hpp"

#include <chrono>
#include <cmath>
#include <random>
#include <thread>
#include <zmq.hpp>

#include "input/frame_set.hpp"
#include "input/input_names.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"
#include "tools/simulate/stream_messages.hpp"

namespace ringfold {
namespace {

/// Up to this much of a stack is read only once.
constexpr std::size_t kMostHeldChunkBytes = std::size_t{1} << 30;

class StackChunks {
 public:
  explicit StackChunks(FrameSet& frames) : frames_(frames) {}

  /// The view lasts until the next call, which asks for the next frame or the first.
  ByteView of(std::size_t index) {
    if (index < held_.size()) return held_[index];
    const Frame frame = frames_.frame(index);
    const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content);
    if (chunk == nullptr) fail("{}: has changed since it was simulated", frame.place());
    read_bytes_ += chunk->stored.size;
    Bytes& bytes = read_bytes_ <= kMostHeldChunkBytes ? held_.emplace_back() : passing_;
    bytes.resize(chunk->stored.size);
    chunk->stored.read(0, bytes);
    return bytes;
  }

 private:
  FrameSet& frames_;
  std::vector<Bytes> held_;
  std::size_t read_bytes_ = 0;
  Bytes passing_;
};

}  // namespace

struct StreamServer::Socket {
  zmq::context_t context;
  zmq::socket_t push{context, zmq::socket_type::push};

  void send(EncodedMessage message) {
    for (std::string& part : message) {
      const auto more = &part == &message.back() ? zmq::send_flags::none : zmq::send_flags::sndmore;
      // ZeroMQ frees the bytes once they are sent, and so need not copy them.
      auto* bytes = new std::string(std::move(part));
      zmq::message_t own(
          bytes->data(), bytes->size(),
          [](void* /*data*/, void* owner) { delete static_cast<std::string*>(owner); }, bytes);
      push.send(own, more);
    }
  }
};

StreamServer::StreamServer(const Serving& serving)
    : serving_(serving),
      address_{serving.is_legacy ? StreamProtocol::v1 : StreamProtocol::v2, "127.0.0.1"},
      socket_(std::make_unique<Socket>()) {
  const int port = serving.port.value_or(0);
  if (port < 0 || port > std::numeric_limits<std::uint16_t>::max())
    fail<UsageError>("--serve takes a port up to 65535, or 0 for any free one");
  if (const double rate = serving.frames_per_second.value_or(1); !(rate >= 1e-3 && rate <= 1e9))
    fail<UsageError>("--rate must be from 0.001 to 1e9");
  if (serving.series == 0U) fail<UsageError>("--series must be at least 1");
  constexpr int kQueuedMessages = 32;
  socket_->push.set(zmq::sockopt::sndhwm, kQueuedMessages);
  address_.port = static_cast<std::uint16_t>(port);
  try {
    socket_->push.bind(address_.endpoint());
  } catch (const zmq::error_t& error) {
    fail("cannot listen on {}: {}; --serve 0 takes any free port", address_.endpoint(),
         error.what());
  }
  const std::string bound = socket_->push.get(zmq::sockopt::last_endpoint);
  address_.port = parse_number<std::uint16_t>(bound.substr(bound.rfind(':') + 1)).value_or(0);
}

StreamServer::~StreamServer() = default;

void StreamServer::send(const std::string& stack_path, std::optional<std::size_t> frames) {
  FrameSet stack({{stack_path, std::nullopt}}, {});
  StackChunks chunks(stack);
  const std::optional<double> rate = serving_.frames_per_second;
  SimulatedSeries series{0,
                         "",
                         stack.shape(),
                         stack.survey(0).type,
                         frames.value_or(stack.size()),
                         static_cast<std::uint64_t>(std::llround(1e9 / rate.value_or(1000))),
                         {stack.mask().begin(), stack.mask().end()},
                         stack.sensor()};
  const auto run = std::random_device()();
  while (++series.number <= serving_.series.value_or(1)) {
    series.unique_id = fmt::format("{:08x}-{}", run, series.number);
    socket_->send(encode_start(address_.protocol, series));
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t frame = 0; frame < series.frames; ++frame) {
      EncodedMessage image =
          encode_image(address_.protocol, series, frame, chunks.of(frame % stack.size()));
      if (rate)
        std::this_thread::sleep_until(start +
                                      std::chrono::nanoseconds((frame + 1) * series.frame_time_ns));
      socket_->send(std::move(image));
    }
    socket_->send(encode_end(address_.protocol, series));
  }
}

}  // namespace ringfold
