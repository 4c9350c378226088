// Separates a strip's ordinary counts from its exceptions while both are still bit planes.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_STAGE_STRIP_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_STAGE_STRIP_INL_HPP
#undef RINGFOLD_ENGINE_CPU_STAGE_STRIP_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_STAGE_STRIP_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <bit>

#include "codec/sized_vector-inl.hpp"
#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using ringfold::HWY_NAMESPACE::SizedVec;

/// Vectors that are worked on together, to hide their latency and the loops' overhead.
inline constexpr std::size_t kStageVectors = 4;

template <class D>
HWY_INLINE bool any_bit(D d, hn::Vec<D> bits) {
  return !hn::AllTrue(d, hn::Eq(bits, hn::Zero(d)));
}

/// Sets the bit of each pixel whose value is above `limit`, comparing one plane at a time from the
/// lowest. With `Inverted` the values are complemented first.
template <bool Inverted, class D>
HWY_INLINE void mark_above(D d, const std::uint8_t* column, std::size_t plane_bytes,
                           std::size_t planes, std::uint32_t limit,
                           SizedVec<D> (&marked)[kStageVectors]) {
  SizedVec<D> above[kStageVectors];
  for (auto& bits : above) bits = hn::Zero(d);
  // No value can differ upwards from the limit's lowest ones.
  for (auto plane = static_cast<std::size_t>(std::countr_one(limit)); plane < planes; ++plane) {
    const auto load = [&](std::size_t v) HWY_ATTR {
      const auto bits = hn::Load(d, column + plane * plane_bytes + v * hn::Lanes(d));
      return Inverted ? hn::Not(bits) : bits;
    };
    if ((limit >> plane & 1) != 0) {
      for (std::size_t v = 0; v < kStageVectors; ++v) above[v] = hn::And(above[v], load(v));
    } else {
      for (std::size_t v = 0; v < kStageVectors; ++v) above[v] = hn::Or(above[v], load(v));
    }
  }
  for (std::size_t v = 0; v < kStageVectors; ++v) marked[v] = hn::Or(marked[v], above[v]);
}

/// Whether any of the pixels in `chosen` has its bit set in `plane`.
template <std::size_t PlaneBytes, class D>
HWY_INLINE bool any_chosen(D d, const std::uint8_t* plane, const std::uint8_t* chosen) {
  auto bits = hn::Zero(d);
  for (std::size_t at = 0; at < PlaneBytes; at += hn::Lanes(d))
    bits = hn::Or(bits, hn::And(hn::Load(d, plane + at), hn::LoadU(d, chosen + at)));
  return any_bit(d, bits);
}

/// Divides the unmasked pixels into two planes, by their first `planes`. Any that is set in
/// `too_large` is an exception. Returns whether there are some.
template <std::size_t PlaneBytes, class D>
HWY_INLINE bool sort_pixels(D d, const StripInput& strip, std::size_t planes,
                            const std::uint8_t* too_large, std::uint8_t* HWY_RESTRICT ordinary,
                            std::uint8_t* HWY_RESTRICT exceptions) {
  const std::size_t step = hn::Lanes(d);
  const auto largest = static_cast<std::uint32_t>((std::uint64_t{1} << planes) - 1);
  const std::uint32_t high = std::min(strip.ordinary.high, largest);
  auto any_exception = hn::Zero(d);
  for (std::size_t column = 0; column < PlaneBytes; column += kStageVectors * step) {
    SizedVec<D> outside[kStageVectors];
    for (auto& bits : outside)
      bits = strip.ordinary.low > high ? hn::Not(hn::Zero(d)) : hn::Zero(d);
    mark_above<false>(d, strip.planes + column, PlaneBytes, planes, high, outside);
    mark_above<true>(d, strip.planes + column, PlaneBytes, planes, ~strip.ordinary.low, outside);
    for (std::size_t v = 0; v < kStageVectors; ++v) {
      const std::size_t at = column + v * step;
      const auto unmasked = hn::LoadU(d, strip.unmasked + at);
      if (too_large != nullptr) outside[v] = hn::Or(outside[v], hn::Load(d, too_large + at));
      const auto exceptional = hn::And(outside[v], unmasked);
      hn::Store(exceptional, d, exceptions + at);
      hn::Store(hn::AndNot(outside[v], unmasked), d, ordinary + at);
      any_exception = hn::Or(any_exception, exceptional);
    }
  }
  return any_bit(d, any_exception);
}

template <std::size_t ElementBytes>
HWY_INLINE StagedStrip stage_strip_of(const StripInput& strip, std::uint8_t* HWY_RESTRICT staged,
                                      std::uint8_t* HWY_RESTRICT exceptions) {
  constexpr std::size_t kPlanes = 8 * ElementBytes;
  constexpr std::size_t kPlaneBytes = kStripBytes / kPlanes;
  const hn::CappedTag<std::uint8_t, 64> d;
  const auto plane_at = [&](std::size_t plane) { return strip.planes + plane * kPlaneBytes; };

  // Mostly the plane that repeats holds nothing but the detector's gaps. In a wide type, no count
  // that fits a tile has its bit.
  const std::uint8_t* last = plane_at(strip.written_planes - 1);
  const bool needs_all = kPlanes <= kTilePlanes && any_chosen<kPlaneBytes>(d, last, strip.unmasked);
  if (needs_all)
    lz4::repeat_last_plane({strip.planes, kStripBytes}, strip.written_planes * kPlaneBytes,
                           kPlaneBytes);
  const std::size_t planes = needs_all ? kPlanes : strip.written_planes - 1;
  alignas(64) std::uint8_t ordinary[kPlaneBytes];
  const bool has_exceptions = sort_pixels<kPlaneBytes>(
      d, strip, planes, kPlanes > kTilePlanes ? last : nullptr, ordinary, exceptions);

  std::size_t used = std::min(planes, kTilePlanes);
  while (used > 0 && !any_chosen<kPlaneBytes>(d, plane_at(used - 1), ordinary)) --used;
  const std::uint8_t* HWY_RESTRICT source = strip.planes;
  for (std::size_t first = 0; first < used * kPlaneBytes; first += kPlaneBytes) {
    for (std::size_t at = 0; at < kPlaneBytes; at += hn::Lanes(d)) {
      hn::Store(hn::And(hn::Load(d, source + first + at), hn::Load(d, ordinary + at)), d,
                staged + first + at);
    }
  }
  return {used, has_exceptions};
}

inline StagedStrip stage_strip(const StripInput& strip, std::uint8_t* staged,
                               std::uint8_t* exceptions) {
  if (strip.element_bytes == 1) return stage_strip_of<1>(strip, staged, exceptions);
  if (strip.element_bytes == 2) return stage_strip_of<2>(strip, staged, exceptions);
  return stage_strip_of<4>(strip, staged, exceptions);
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
