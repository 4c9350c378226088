#include "input/read_ahead.hpp"

namespace ringfold {

void list_chunks(const Batch& batch, std::vector<StoredBytes>& chunks) {
  for (const Frame& frame : batch.frames) {
    if (const auto* chunk = std::get_if<BitshuffleChunk>(&frame.content))
      chunks.push_back(chunk->stored);
  }
}

void read_ahead(const std::vector<StoredBytes>& chunks) {
  if (chunks.empty()) return;
  const StoredBytes& last = chunks.back();
  if (!last.file->is_uncached(last.offset + last.size / 2)) return;
  for (const StoredBytes& chunk : chunks) chunk.file->start_fetching(chunk.offset, chunk.size);
}

}  // namespace ringfold
