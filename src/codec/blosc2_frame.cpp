// HDF5's Blosc2 filter stores a chunk as a frame, which holds either an array or plain bytes.
#include "codec/compressors.hpp"
#include "codec/damaged_data.hpp"

#if RINGFOLD_HAS_BLOSC2
#include <b2nd.h>
#include <blosc2.h>

#include <memory>
#include <mutex>
#endif

namespace ringfold {

bool has_blosc2() { return RINGFOLD_HAS_BLOSC2 != 0; }

#if RINGFOLD_HAS_BLOSC2
namespace {

void check_blosc2(bool succeeded) {
  if (!succeeded) throw DamagedData("its Blosc2 frame cannot be decompressed");
}

class Blosc2Frame {
 public:
  explicit Blosc2Frame(ByteView stored) {
    static std::once_flag once;
    std::call_once(once, blosc2_init);
    // The library only reads the bytes.
    chunks_.reset(blosc2_schunk_from_buffer(const_cast<std::uint8_t*>(stored.data()),
                                            std::ssize(stored), false));
    check_blosc2(chunks_ != nullptr);
    if (blosc2_meta_exists(chunks_.get(), "b2nd") < 0 &&
        blosc2_meta_exists(chunks_.get(), "caterva") < 0)
      return;
    b2nd_array_t* array = nullptr;
    check_blosc2(b2nd_from_schunk(chunks_.get(), &array) >= 0);
    // The array has taken the chunks over.
    array_.reset(array);
    array->sc = chunks_.release();
  }

  [[nodiscard]] std::size_t decoded_bytes() const {
    return array_ ? static_cast<std::size_t>(array_->nitems) *
                        static_cast<std::size_t>(array_->sc->typesize)
                  : static_cast<std::size_t>(chunks_->nbytes);
  }

  /// `decoded` has the size that `decoded_bytes` gives.
  void decode(ByteSpan decoded) const {
    check_blosc2(array_ ? b2nd_to_cbuffer(array_.get(), decoded.data(), std::ssize(decoded)) >= 0
                        : blosc2_schunk_decompress_chunk(
                              chunks_.get(), 0, decoded.data(),
                              static_cast<std::int32_t>(decoded.size())) == std::ssize(decoded));
  }

 private:
  std::unique_ptr<blosc2_schunk, decltype(&blosc2_schunk_free)> chunks_{nullptr,
                                                                        blosc2_schunk_free};
  std::unique_ptr<b2nd_array_t, decltype(&b2nd_free)> array_{nullptr, b2nd_free};
};

}  // namespace

std::size_t blosc2_decoded_bytes(ByteView stored) { return Blosc2Frame(stored).decoded_bytes(); }

std::size_t decode_blosc2(ByteView stored, ByteSpan room) {
  const Blosc2Frame frame(stored);
  check_blosc2(frame.decoded_bytes() <= room.size());
  frame.decode(room.first(frame.decoded_bytes()));
  return frame.decoded_bytes();
}

#else

std::size_t blosc2_decoded_bytes(ByteView /*stored*/) {
  throw DamagedData("this build has no c-blosc2");
}

std::size_t decode_blosc2(ByteView stored, ByteSpan /*room*/) {
  return blosc2_decoded_bytes(stored);
}

#endif

}  // namespace ringfold
