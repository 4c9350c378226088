#include "input/images/fabio.hpp"

#include <pthread.h>

#include <algorithm>
#include <filesystem>
#include <mutex>
#include <utility>

#include "platform/fail.hpp"
#include "platform/helper_process.hpp"
#include "platform/limits.hpp"
#include "platform/stopwatch.hpp"
#include "platform/text.hpp"

namespace ringfold {
namespace {

/// The path follows it.
struct FabioRequest {
  std::uint64_t frame;
  std::uint64_t wants_pixels;
  std::uint64_t path_bytes;
};

/// The text follows it, which is the header or the cause of a failure. Then come the pixels.
struct FabioReply {
  std::uint64_t has_failed;
  std::uint64_t type;
  std::uint64_t rows;
  std::uint64_t columns;
  std::uint64_t frames;
  std::uint64_t text_bytes;
};

std::vector<std::string>& reader_command() {
  static std::vector<std::string> command{std::string(kFabioReader)};
  return command;
}

/// Keeps readers between requests, since starting one takes as long as reading many images.
class IdleReaders {
 public:
  /// It is never destroyed: the readers end by themselves when this process does.
  static IdleReaders& of_process() {
    static IdleReaders* readers = [] {
      ::pthread_atfork(nullptr, nullptr, [] { readers = new IdleReaders; });
      return new IdleReaders;
    }();
    return *readers;
  }

  /// Returns null if there is no reader, or it has no fabio.
  std::unique_ptr<HelperProcess> take() {
    {
      const std::scoped_lock lock(mutex_);
      if (!idle_.empty()) {
        std::unique_ptr<HelperProcess> reader = std::move(idle_.back());
        idle_.pop_back();
        return reader;
      }
      // A series is refused without a try for each file, and yet fabio may be installed later.
      constexpr double kRetrySeconds = 2;
      if (since_failure_ && since_failure_->seconds() < kRetrySeconds) return nullptr;
    }
    std::unique_ptr<HelperProcess> reader = HelperProcess::start(reader_command());
    if (std::uint8_t greeting = 0; reader && reader->receive({&greeting, 1})) return reader;
    const std::scoped_lock lock(mutex_);
    since_failure_.emplace();
    return nullptr;
  }

  void give_back(std::unique_ptr<HelperProcess> reader) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(reader));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<HelperProcess>> idle_;
  std::optional<Stopwatch> since_failure_;
};

struct FabioImage {
  PixelType type = PixelType::uint8;
  Shape shape;
  std::size_t frames = 0;
  std::string header;
};

/// If `due` is given, its pixels are read into `pixels`.
FabioImage ask_fabio(const std::string& path, std::size_t frame, const FabioImage* due = nullptr,
                     ByteSpan pixels = {}) {
  std::unique_ptr<HelperProcess> reader = IdleReaders::of_process().take();
  if (!reader) fail("{}: cannot start {}", path, reader_command().front());
  const auto check = [](bool has_answered) {
    if (!has_answered) throw DamagedData("fabio crashed or hung on it");
  };
  const FabioRequest request{frame, due != nullptr ? 1U : 0U, path.size()};
  FabioReply reply{};
  check(reader->send(view_bytes(&request, 1)) && reader->send(view_bytes(path)) &&
        reader->receive({reinterpret_cast<std::uint8_t*>(&reply), sizeof(reply)}) &&
        reply.text_bytes <= limits::kTextFileBytes &&
        reply.type <= static_cast<std::uint64_t>(PixelType::float64));
  std::string text(reply.text_bytes, '\0');
  check(reader->receive({reinterpret_cast<std::uint8_t*>(text.data()), text.size()}));
  const FabioImage image{
      static_cast<PixelType>(reply.type), {reply.rows, reply.columns}, reply.frames, text};
  if (due != nullptr && reply.has_failed == 0) {
    if (image.type != due->type || image.shape != due->shape)
      fail<DamagedData>("it is {} of {}, but its file began with {} of {}", to_string(image.shape),
                        name_of(image.type), to_string(due->shape), name_of(due->type));
    check(reader->receive(pixels));
  }
  IdleReaders::of_process().give_back(std::move(reader));
  if (reply.has_failed != 0) fail<DamagedData>("fabio cannot read it: {}", text);
  return image;
}

}  // namespace

void set_fabio_reader(std::vector<std::string> command) { reader_command() = std::move(command); }

bool has_fabio() {
  std::unique_ptr<HelperProcess> reader = IdleReaders::of_process().take();
  if (!reader) return false;
  IdleReaders::of_process().give_back(std::move(reader));
  return true;
}

Catalogue catalogue_by_fabio(const std::string& path) {
  // A reader outlives a change of the working folder.
  const std::string absolute = std::filesystem::absolute(path);
  FabioImage first = ask_fabio(absolute, 0);
  first.header.clear();
  first.header.shrink_to_fit();
  const auto page = [absolute, first](std::size_t index) {
    return Page{first.type, [=](ByteSpan pixels) { ask_fabio(absolute, index, &first, pixels); },
                [=] {
                  HeaderItems items;
                  const std::string header = ask_fabio(absolute, index).header;
                  for (const std::string_view item : split(header, '\0')) {
                    const std::size_t sign = item.find('=');
                    if (sign != std::string_view::npos)
                      items.add(item.substr(0, sign), item.substr(sign + 1));
                  }
                  return items;
                }};
  };
  return [first, page] { return Pages{first.shape, {first.frames}, page}; };
}

}  // namespace ringfold
