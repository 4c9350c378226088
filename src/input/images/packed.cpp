#include "input/images/packed.hpp"

#include <mutex>
#include <utility>

#include "codec/packed_file.hpp"
#include "input/stack.hpp"
#include "platform/fail.hpp"
#include "platform/limits.hpp"

namespace ringfold {
namespace {

/// Holds what the headers of a packed file say.
struct PackedFacts {
  std::string path;
  const Format* format;
  Shape shape;
  std::vector<std::size_t> scan_shape;
  /// These cannot load.
  std::vector<Page> pages{};
};

/// The frames of one opening of a file share this, so that it is unpacked once for all of them.
class PackedContent {
 public:
  void load(const PackedFacts& facts, std::size_t index, ByteSpan pixels) {
    page(facts, index).load(pixels);
  }

 private:
  Page page(const PackedFacts& facts, std::size_t index) {
    const std::scoped_lock lock(mutex_);
    try {
      if (!pages_.page) pages_ = facts.format->read(unpack_file(File::open_input(facts.path)));
    } catch (const Error& error) {
      throw DamagedData(error.what());
    }
    if (pages_.shape != facts.shape || pages_.scan_shape != facts.scan_shape ||
        pages_.page(index).type != facts.pages[index].type)
      throw DamagedData("it has changed since the job began");
    return pages_.page(index);
  }

  std::mutex mutex_;
  Pages pages_;
};

}  // namespace

SharedFile unpack_file(const File& file) {
  if (file.size_bytes() > limits::kChunkBytes)
    fail<DamagedData>("is beyond the limit of {} bytes; unpack it first", limits::kChunkBytes);
  // Fresh memory for each file would cost a page fault every 4 KiB.
  thread_local Bytes packed;
  thread_local Bytes unpacked;
  packed.resize(file.size_bytes());
  packed.resize(file.read_until_end(0, packed));
  if (packed.empty()) throw DamagedData("is empty");
  unpack(packed, limits::kChunkBytes, unpacked);
  auto content = std::make_shared<const File>(File::in_memory_only(file.path()));
  content->write(0, unpacked);
  return content;
}

Catalogue catalogue_of_packed(const SharedFile& content, const Format& format) {
  const Pages whole = format.read(content);
  const auto facts = std::make_shared<PackedFacts>(
      PackedFacts{content->path(), &format, whole.shape, whole.scan_shape});
  check_frame_shape(whole.shape, facts->path);
  const std::size_t count = count_frames(whole.scan_shape, facts->path);
  if (count > content->size_bytes())
    fail<DamagedData>("claims {} images (was it cut short?)", count);
  for (std::size_t index = 0; index < count; ++index) {
    Page& page = facts->pages.emplace_back(whole.page(index));
    page.load = nullptr;
    page.open = nullptr;
    if (page.header) page.header = [items = page.header()] { return items; };
  }
  return [facts] {
    return Pages{facts->shape, facts->scan_shape,
                 [facts, shared = std::make_shared<PackedContent>()](std::size_t index) {
                   Page page = facts->pages[index];
                   page.load = [=](ByteSpan pixels) { shared->load(*facts, index, pixels); };
                   return page;
                 }};
  };
}

}  // namespace ringfold
