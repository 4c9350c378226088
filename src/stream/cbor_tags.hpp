// The tags with which version 2 of the stream marks an image.
#pragma once

#include <array>
#include <cstdint>

namespace ringfold {

inline constexpr std::uint64_t kRowMajorArrayTag = 40;
inline constexpr std::uint64_t kCompressedBytesTag = 56500;
/// These are the little-endian typed arrays of RFC 8746, in the order of PixelType.
inline constexpr std::array<std::uint64_t, 10> kTypedArrayTags{64, 72, 69, 77, 70,
                                                               78, 71, 79, 85, 86};

}  // namespace ringfold
