#include "input/images/byte_offsets.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <limits>
#include <memory>
#include <optional>
#include <utility>

#include "codec/byte_order.hpp"
#include "codec/damaged_data.hpp"
#include "input/chunk_window.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

/// Each pixel is a difference from the one before, in one byte. The lowest value of a width says
/// that one of twice the width follows instead.
template <class Width = std::int8_t>
std::int64_t take_difference(ByteView& rest) {
  if (rest.size() < sizeof(Width)) throw DamagedData("its data ends before its last pixel");
  const auto difference = load_little_endian<Width>(rest.data());
  rest = rest.subspan(sizeof(Width));
  if (difference != std::numeric_limits<Width>::min()) [[likely]]
    return difference;
  if constexpr (sizeof(Width) == 1) return take_difference<std::int16_t>(rest);
  if constexpr (sizeof(Width) == 2) return take_difference<std::int32_t>(rest);
  if constexpr (sizeof(Width) == 4) return take_difference<std::int64_t>(rest);
  return difference;
}

/// Whether the next eight bytes are eight differences.
bool begins_with_eight_short(ByteView rest) {
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  constexpr std::uint64_t kEscapes = 0x80 * kOnes;
  if (rest.size() < 8) return false;
  const std::uint64_t zero_at_escapes = load_little_endian<std::uint64_t>(rest.data()) ^ kEscapes;
  return ((zero_at_escapes - kOnes) & ~zero_at_escapes & kEscapes) == 0;
}

/// Returns the last value. Writers let differences wrap round in the pixel's own width.
template <class T>
std::uint64_t add_differences(ByteView& coded, std::uint64_t value, std::span<T> pixels) {
  // The compiler keeps a copy in registers, but not what a store of bytes might change.
  ByteView rest = coded;
  for (std::size_t i = 0; i < pixels.size();) {
    if (i + 8 > pixels.size() || !begins_with_eight_short(rest)) {
      value += static_cast<std::uint64_t>(take_difference(rest));
      pixels[i++] = static_cast<T>(value);
      continue;
    }
#pragma GCC unroll 8
    for (const std::uint8_t difference : rest.first<8>()) {
      value += static_cast<std::uint64_t>(static_cast<std::int8_t>(difference));
      pixels[i++] = static_cast<T>(value);
    }
    rest = rest.subspan(8);
  }
  coded = rest;
  return value;
}

/// One wrong byte would shift every later pixel, and nothing else would show it.
class Md5Check {
 public:
  explicit Md5Check(std::string claimed_base64) : claimed_base64_(std::move(claimed_base64)) {
    // MD5 guards against accidents here, so it is asked for even where policy bars it from
    // security.
    const std::unique_ptr<EVP_MD, decltype(&EVP_MD_free)> md5(EVP_MD_fetch(nullptr, "MD5", "-fips"),
                                                              EVP_MD_free);
    if (!md5 || !context_ || EVP_DigestInit_ex(context_.get(), md5.get(), nullptr) != 1)
      fail("this system's OpenSSL cannot compute the MD5 sums of CBF files");
  }

  void add(ByteView bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }

  void finish(ChunkWindow& rest) {
    while (rest.remaining_bytes() > 0) add(rest.take_some());
    std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
    unsigned length = 0;
    EVP_DigestFinal_ex(context_.get(), digest.data(), &length);
    std::array<unsigned char, 2 * EVP_MAX_MD_SIZE> text{};
    EVP_EncodeBlock(text.data(), digest.data(), static_cast<int>(length));
    if (claimed_base64_ != reinterpret_cast<const char*>(text.data()))
      throw DamagedData("its MD5 sum is wrong");
  }

 private:
  std::string claimed_base64_;
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free};
};

class ByteOffsetStream final : public PixelStream {
 public:
  ByteOffsetStream(const StoredBytes& stored, PixelType type, const std::string& md5_base64,
                   std::size_t frame_bytes, StageClock& clock)
      : type_(type), undecoded_pixels_(frame_bytes / pixel_bytes(type)) {
    if (!md5_base64.empty()) md5_.emplace(md5_base64);
    window_.open(stored, clock);
  }

 private:
  static constexpr std::size_t kPiecePixels = 2048;
  /// The longest difference has an escape of each shorter width before it.
  static constexpr std::size_t kMostBytesAPixel = 1 + 2 + 4 + 8;

  ByteView next_piece() override {
    const std::size_t count = std::min(kPiecePixels, undecoded_pixels_);
    const ByteView coded =
        window_.peek(std::min(count * kMostBytesAPixel, window_.remaining_bytes()));
    ByteView rest = coded;
    pixels_.resize(count * pixel_bytes(type_));
    try {
      visit_pixel_type(type_, [&]<class T>(T) {
        value_ =
            add_differences(rest, value_, std::span(reinterpret_cast<T*>(pixels_.data()), count));
      });
      undecoded_pixels_ -= count;
      if (undecoded_pixels_ == 0 && window_.remaining_bytes() > coded.size() - rest.size())
        throw DamagedData("its data goes on after its last pixel");
    } catch (const DamagedData&) {
      // A wrong sum tells more of the cause.
      if (md5_) md5_->finish(window_);
      throw;
    }
    const ByteView used = window_.take(coded.size() - rest.size());
    if (md5_) md5_->add(used);
    if (md5_ && undecoded_pixels_ == 0) md5_->finish(window_);
    return pixels_;
  }

  PixelType type_;
  std::size_t undecoded_pixels_;
  std::uint64_t value_ = 0;
  ChunkWindow window_;
  std::optional<Md5Check> md5_;
  Bytes pixels_;
};

}  // namespace

OpenPixels stream_of_byte_offsets(StoredBytes stored, PixelType type, std::string md5_base64) {
  return [stored = std::move(stored), type, md5 = std::move(md5_base64)](std::size_t frame_bytes,
                                                                         StageClock& clock) {
    return std::make_unique<ByteOffsetStream>(stored, type, md5, frame_bytes, clock);
  };
}

}  // namespace ringfold
