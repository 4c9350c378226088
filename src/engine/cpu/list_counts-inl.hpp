// Lists the few photons of a faint strip, straight from its bit planes.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_LIST_COUNTS_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_LIST_COUNTS_INL_HPP
#undef RINGFOLD_ENGINE_CPU_LIST_COUNTS_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_LIST_COUNTS_INL_HPP
#endif

#include <hwy/highway.h>

#include <bit>
#include <utility>

#include "codec/byte_order.hpp"
#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// The shortest plane has so many words.
inline constexpr std::size_t kListedWords = 32;

/// Writes the union of the planes' next words, and returns a bit for each of those that is not 0.
HWY_INLINE std::uint32_t find_lit_words(const std::uint8_t* column, const std::uint8_t* end,
                                        std::size_t plane_bytes, std::uint64_t* lit) {
  const hn::CappedTag<std::uint64_t, 8> d;
  std::uint32_t empty = 0;
  for (std::size_t word = 0; word < kListedWords; word += hn::Lanes(d)) {
    auto bits = hn::Zero(d);
    for (std::size_t at = 0; std::cmp_less(at, end - column); at += plane_bytes)
      bits = hn::Or(bits, hn::Load(d, reinterpret_cast<const std::uint64_t*>(column + at) + word));
    hn::Store(bits, d, lit + word);
    std::uint8_t mask[8] = {};
    hn::StoreMaskBits(d, hn::Eq(bits, hn::Zero(d)), mask);
    empty |= std::uint32_t{mask[0]} << word;
  }
  return ~empty;
}

inline bool list_counts(ByteView planes, std::size_t plane_bytes, std::size_t first_pixel,
                        std::size_t most, std::vector<ApartPixel>& listed) {
  const std::size_t earlier = listed.size();
  for (std::size_t column = 0; column < plane_bytes && !planes.empty();
       column += kListedWords * sizeof(std::uint64_t)) {
    alignas(64) std::uint64_t lit[kListedWords];
    std::uint32_t words =
        find_lit_words(&planes[column], planes.data() + planes.size(), plane_bytes, lit);
    for (; words != 0; words &= words - 1) {
      const auto word = static_cast<std::size_t>(std::countr_zero(words));
      const std::size_t first = column + word * sizeof(std::uint64_t);
      for (std::uint64_t bits = lit[word]; bits != 0; bits &= bits - 1) {
        const auto bit = static_cast<std::size_t>(std::countr_zero(bits));
        std::uint32_t count = 0;
        for (std::size_t at = first, plane = 0; at < planes.size(); at += plane_bytes, ++plane) {
          const auto own = load_little_endian<std::uint64_t>(planes.data() + at);
          count |= static_cast<std::uint32_t>(own >> bit & 1) << plane;
        }
        ApartPixel& photon = listed.emplace_back();
        photon.pixel = static_cast<std::uint32_t>(first_pixel + 8 * first + bit);
        photon.value = count;
      }
      if (listed.size() - earlier > most) {
        listed.resize(earlier);
        return false;
      }
    }
  }
  return true;
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
