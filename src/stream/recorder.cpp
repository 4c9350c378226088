#include "stream/recorder.hpp"

#include <csignal>
#include <utility>

#include "codec/damaged_data.hpp"
#include "hdf5/turns.hpp"
#include "platform/fail.hpp"
#include "platform/text.hpp"
#include "stream/sockets.hpp"

namespace ringfold {
namespace {

constexpr std::size_t kMostSpooledBytes = std::size_t{1} << 30;
constexpr double kTendingSeconds = 0.01;
/// The detector's own buffer covers a shorter wait.
constexpr double kLastingHoldUpSeconds = 0.5;
constexpr double kUnconnectedSeconds = 2;
constexpr double kSilentSeconds = 20;
constexpr std::size_t kMostMalformedTold = 3;
constexpr std::size_t kMostWaitingNotices = 1000;

/// The threads that are started while it lives take no signal, which would break off their waits.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_{};
};

}  // namespace

struct Recorder::Sockets {
  explicit Sockets(const RecorderOptions& options) : context(options.relay ? 2 : 1) {
    // A relay that cannot listen must be refused before a message is taken from the detector.
    if (options.relay) relay.emplace(context, *options.relay);
    inlet = std::make_unique<Inlet>(context, options.address);
  }

  zmq::context_t context;
  std::optional<Relay> relay;
  std::unique_ptr<Inlet> inlet;
};

Recorder::Recorder(RecorderOptions options)
    : options_(std::move(options)), name_(options_.address.name()) {
  if (!hdf5::takes_threads())
    fail("{}: a stream needs an HDF5 library that was built thread-safe, and this is none", name_);
  const SignalsBlocked blocked;
  sockets_ = std::make_unique<Sockets>(options_);
  thread_ = std::thread([this] { run(); });
}

Recorder::~Recorder() {
  stop();
  // The thread may need a turn, which a waiting fork would otherwise keep from it for good.
  const hdf5::OutsideLibrary outside;
  thread_.join();
}

std::vector<std::shared_ptr<Series>> Recorder::take_series() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(series_, {});
}

std::vector<Recorder::Notice> Recorder::take_notices() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(notices_, {});
}

void Recorder::notify(std::string text, bool is_wait) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(last_notice_, text) != text && notices_.size() < kMostWaitingNotices)
    notices_.push_back({std::move(text), is_wait});
}

bool Recorder::is_spool_full() const { return *spooled_bytes_ > kMostSpooledBytes; }

void Recorder::check() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
}

const char* Recorder::find_hold_up(const Sequencer& sequencer) const {
  if (!sequencer.has_room()) return "saving the frames";
  if (is_spool_full()) return "integrating the frames";
  const std::optional<Relay>& relay = sockets_->relay;
  return relay && relay->asks_for_pause() ? "the receiver of --relay" : nullptr;
}

bool Recorder::receive_one(Sequencer& sequencer) {
  const SharedParts parts = sockets_->inlet->receive();
  if (!parts) return false;
  ++messages_;
  if (auto& relay = sockets_->relay; relay && !relay->offer(parts) && ++unrelayed_ == 1)
    notify("--relay: nothing takes the messages, so they are being dropped there");
  const bool is_v1 = options_.address.protocol == StreamProtocol::v1;
  for (const auto own : (is_v1 ? split_v1_messages : split_v2_messages)(parts->views)) {
    Message message;
    try {
      message = (is_v1 ? parse_v1_message : parse_v2_message)(own);
    } catch (const DamagedData& error) {
      if (++malformed_ <= kMostMalformedTold)
        notify(fmt::format("{}: a message is skipped, because {}", name_, error.what()));
    }
    sequencer.take(std::move(message), parts, parts->size_bytes);
  }
  return true;
}

void Recorder::watch_silence(const Sequencer& sequencer) {
  const Inlet& inlet = *sockets_->inlet;
  const std::string unconnected =
      name_ + (inlet.has_been_connected() ? ": the connection has been lost"
                                          : ": nothing answers there; check the host and the port");
  const std::string silent =
      name_ + ": no series has begun; is the detector's stream enabled, and in this format?";
  const std::optional<double> patience_seconds = options_.series.idle_seconds;
  if (patience_seconds && !sequencer.has_seen_series() && age_.seconds() > *patience_seconds)
    throw Error(inlet.has_been_connected() ? silent : unconnected);
  if (inlet.unconnected_seconds() > kUnconnectedSeconds) {
    notify("waiting: " + unconnected, true);
  } else if (messages_ == 0 && age_.seconds() > kSilentSeconds) {
    notify("waiting: " + silent, true);
  }
}

void Recorder::receive_all(Sequencer& sequencer) {
  Stopwatch since_tending;
  Stopwatch since_room;
  while (!is_stopping_ && !sequencer.is_finished()) {
    if (const char* cause = find_hold_up(sequencer)) {
      if (since_room.seconds() > kLastingHoldUpSeconds) {
        notify(fmt::format("{}: {} is too slow, so they wait at the detector, which may drop some",
                           name_, cause));
      }
      sequencer.restart_timers();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    } else {
      if (!receive_one(sequencer)) watch_silence(sequencer);
      since_room.lap();
    }
    if (sockets_->relay) sockets_->relay->flush();
    if (since_tending.seconds() < kTendingSeconds) continue;
    since_tending.lap();
    if (is_taking_last_) sequencer.take_no_more();
    sequencer.tend();
  }
  // What has left the detector already would otherwise be lost.
  constexpr double kLastSeconds = 0.2;
  for (const Stopwatch age; age.seconds() < kLastSeconds && receive_one(sequencer);) {
  }
}

void Recorder::run() {
  SequencerRules rules{name_, options_.takes_one, options_.series, options_.place,
                       {},    spooled_bytes_};
  rules.series.warn = [this](std::string text) { notify(std::move(text)); };
  rules.announce = [this](std::shared_ptr<Series> series) {
    const std::scoped_lock lock(mutex_);
    series_.push_back(std::move(series));
  };
  const auto attempt = [this](const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (!failure_) failure_ = std::current_exception();
    }
  };
  attempt([&] {
    Sequencer sequencer(std::move(rules));
    attempt([&] { receive_all(sequencer); });
    sockets_->inlet.reset();
    sequencer.close_all();
    if (sockets_->relay) unrelayed_ += sockets_->relay->finish();
  });
  if (malformed_ > kMostMalformedTold)
    notify(fmt::format("{}: {} were skipped in all", name_, count_of(malformed_, "message")));
  if (unrelayed_ > 0)
    notify(fmt::format("--relay: {} of {} could not be passed on", unrelayed_,
                       count_of(messages_, "message")));
  has_ended_ = true;
}

}  // namespace ringfold
