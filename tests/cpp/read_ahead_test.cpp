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

bool begins_to_arrive(const StoredBytes& stored) {
  for (int wait = 0; wait < 200 && cached_bytes(stored) == 0; ++wait)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return cached_bytes(stored) > 0;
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

  const auto evict = [&] { ::posix_fadvise(file->descriptor(), 0, 0, POSIX_FADV_DONTNEED); };
  evict();
  if (cached_bytes({file, 0, 32 * kMebibyte}) > 0 || !file->is_uncached(31 * kMebibyte))
    GTEST_SKIP() << "the temporary folder is in memory, or does not say what is";

  // Quick storage may answer the question whether a chunk is cached by caching it.
  bool arrives = false;
  for (int attempt = 0; attempt < 5 && !arrives; ++attempt) {
    evict();
    read_ahead(chunks);
    arrives = begins_to_arrive({file, first.offset + kMebibyte, kMebibyte});
  }
  EXPECT_TRUE(arrives);
  EXPECT_EQ(cached_bytes(between), 0);
}

}  // namespace
}  // namespace ringfold::test
