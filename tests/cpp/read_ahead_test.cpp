#include "input/read_ahead.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "support.hpp"

namespace ringfold::test {
namespace {

constexpr std::size_t kMebibyte = std::size_t{1} << 20;

/// Asks without reading, which would fetch them.
std::size_t cached_bytes(const StoredBytes& stored) {
  const auto page_bytes = static_cast<std::size_t>(::getpagesize());
  void* const mapping = ::mmap(nullptr, stored.size, PROT_READ, MAP_SHARED,
                               stored.file->descriptor(), static_cast<off_t>(stored.offset));
  std::vector<unsigned char> pages(stored.size / page_bytes);
  EXPECT_EQ(::mincore(mapping, stored.size, pages.data()), 0);
  ::munmap(mapping, stored.size);
  return page_bytes * static_cast<std::size_t>(std::ranges::count(pages, 1));
}

void evict(const StoredBytes& stored) {
  ::posix_fadvise(stored.file->descriptor(), static_cast<off_t>(stored.offset),
                  static_cast<off_t>(stored.size), POSIX_FADV_DONTNEED);
}

TEST(ReadAhead, FetchesTheChunksOfABatchAndNothingBetweenThem) {
  const TemporaryFolder folder;
  folder.write("chunks", std::string(32 * kMebibyte, 'x'));
  const auto file = std::make_shared<const File>(File::open_input(folder / "chunks"));
  file->make_durable();
  const StoredBytes first{file, 4 * kMebibyte, 2 * kMebibyte};
  const StoredBytes between{file, 12 * kMebibyte, 4 * kMebibyte};
  Batch batch{PixelType::uint8, std::vector<Frame>(3)};
  batch.frames[0].content = BitshuffleChunk{first};
  batch.frames[1].mark_damaged("has no chunk");
  batch.frames[2].content = BitshuffleChunk{{file, 24 * kMebibyte, kMebibyte}};
  std::vector<StoredBytes> chunks;
  list_chunks(batch, chunks);
  ASSERT_EQ(chunks.size(), 2);

  const StoredBytes whole{file, 0, 32 * kMebibyte};
  evict(whole);
  if (cached_bytes(whole) > 0 || !file->is_uncached(31 * kMebibyte))
    GTEST_SKIP() << "the temporary folder is in memory, or does not say what is";

  // Quick storage may answer the question whether the last chunk is cached by caching it, and
  // several times in a row.
  const StoredBytes end_of_first{file, first.offset + kMebibyte, kMebibyte};
  for (int attempt = 0; attempt < 2000 && cached_bytes(end_of_first) == 0; ++attempt) {
    evict({file, 20 * kMebibyte, 12 * kMebibyte});
    read_ahead(chunks);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  EXPECT_GT(cached_bytes(end_of_first), 0);
  EXPECT_EQ(cached_bytes(between), 0);
}

}  // namespace
}  // namespace ringfold::test
