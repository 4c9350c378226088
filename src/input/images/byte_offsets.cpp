#include "input/images/byte_offsets.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "codec/damaged_data.hpp"
#include "codec/differences.hpp"
#include "input/chunk_window.hpp"
#include "platform/fail.hpp"

namespace ringfold {
namespace {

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

  template <class T>
  void decode(ByteView& coded, std::size_t count) {
    using Sum = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    pixels_.resize(count * sizeof(T));
    Bytes& room = sizeof(T) == sizeof(Sum) ? pixels_ : wider_pixels_;
    room.resize(count * sizeof(Sum));
    const std::span sums(reinterpret_cast<Sum*>(room.data()), count);
    add_differences(coded, static_cast<Sum>(value_), sums);
    value_ = sums.back();
    if constexpr (sizeof(T) < sizeof(Sum)) {
      std::ranges::transform(sums, reinterpret_cast<T*>(pixels_.data()),
                             [](Sum sum) { return static_cast<T>(sum); });
    }
  }

  ByteView next_piece() override {
    const std::size_t count = std::min(kPiecePixels, undecoded_pixels_);
    const ByteView coded =
        window_.peek(std::min(count * kMostBytesAPixel, window_.remaining_bytes()));
    ByteView rest = coded;
    try {
      visit_pixel_type(type_, [&]<class T>(T) { decode<T>(rest, count); });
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
  Bytes wider_pixels_;
};

}  // namespace

OpenPixels stream_of_byte_offsets(StoredBytes stored, PixelType type, std::string md5_base64) {
  return [stored = std::move(stored), type, md5 = std::move(md5_base64)](std::size_t frame_bytes,
                                                                         StageClock& clock) {
    return std::make_unique<ByteOffsetStream>(stored, type, md5, frame_bytes, clock);
  };
}

}  // namespace ringfold
