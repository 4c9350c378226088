// Files that gzip or bzip2 has packed as a whole.
#pragma once

#include <string_view>

#include "platform/buffer.hpp"

namespace ringfold {

/// `start` is the first few bytes of a file.
bool is_packed(std::string_view start);

/// Streams that follow each other are joined, as the tools do. Throws DamagedData, also if a
/// checksum is wrong or there are more than `most_bytes`.
void unpack(ByteView packed, std::size_t most_bytes, Bytes& unpacked);

}  // namespace ringfold
