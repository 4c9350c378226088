#include "platform/journal.hpp"

#include <sys/uio.h>

#include <array>
#include <cstdint>
#include <cstring>

namespace ringfold {

void Journal::add(char kind, ByteView note) const noexcept {
  std::uint64_t size = note.size();
  const std::array<iovec, 3> parts{
      {{&kind, 1}, {&size, sizeof(size)}, {const_cast<std::uint8_t*>(note.data()), note.size()}}};
  ::pwritev2(descriptor(), parts.data(), parts.size(), 0, RWF_APPEND);
}

std::vector<std::string> Journal::notes_of(char kind) const {
  const std::string all = file_.read_text(0, file_.size_bytes());
  std::vector<std::string> notes;
  std::uint64_t size = 0;
  for (std::size_t at = 0; at + 1 + sizeof(size) <= all.size(); at += 1 + sizeof(size) + size) {
    std::memcpy(&size, &all[at + 1], sizeof(size));
    if (all[at] == kind) notes.push_back(all.substr(at + 1 + sizeof(size), size));
  }
  return notes;
}

}  // namespace ringfold
