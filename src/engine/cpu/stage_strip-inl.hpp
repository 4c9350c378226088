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

#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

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
                           hn::Vec<D> (&marked)[kStageVectors]) {
  hn::Vec<D> above[kStageVectors];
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

template <std::size_t ElementBytes>
HWY_INLINE StagedStrip stage_strip_of(const StripInput& strip, std::uint8_t* HWY_RESTRICT staged,
                                      std::uint8_t* HWY_RESTRICT exceptions) {
  constexpr std::size_t kPlanes = 8 * ElementBytes;
  constexpr std::size_t kPlaneBytes = kStripBytes / kPlanes;
  const hn::CappedTag<std::uint8_t, 64> d;
  const std::size_t step = hn::Lanes(d);
  const std::uint8_t* HWY_RESTRICT planes = strip.planes;

  alignas(64) std::uint8_t ordinary[kPlaneBytes];
  auto any_exception = hn::Zero(d);
  for (std::size_t column = 0; column < kPlaneBytes; column += kStageVectors * step) {
    hn::Vec<decltype(d)> outside[kStageVectors];
    for (auto& bits : outside) bits = hn::Zero(d);
    mark_above<false>(d, planes + column, kPlaneBytes, kPlanes, strip.ordinary.high, outside);
    mark_above<true>(d, planes + column, kPlaneBytes, kPlanes, ~strip.ordinary.low, outside);
    for (std::size_t v = 0; v < kStageVectors; ++v) {
      const std::size_t at = column + v * step;
      const auto unmasked = hn::LoadU(d, strip.unmasked + at);
      const auto exceptional = hn::And(outside[v], unmasked);
      hn::Store(exceptional, d, exceptions + at);
      hn::Store(hn::AndNot(outside[v], unmasked), d, ordinary + at);
      any_exception = hn::Or(any_exception, exceptional);
    }
  }

  const auto ordinary_bits = [&](std::size_t plane, std::size_t at) HWY_ATTR {
    return hn::And(hn::Load(d, planes + plane * kPlaneBytes + at), hn::Load(d, ordinary + at));
  };
  std::size_t used = std::min(kPlanes, kTilePlanes);
  for (; used > 0; --used) {
    auto bits = hn::Zero(d);
    for (std::size_t at = 0; at < kPlaneBytes; at += step)
      bits = hn::Or(bits, ordinary_bits(used - 1, at));
    if (any_bit(d, bits)) break;
  }
  for (std::size_t plane = 0; plane < used; ++plane) {
    for (std::size_t at = 0; at < kPlaneBytes; at += step) {
      hn::Store(ordinary_bits(plane, at), d, staged + plane * kPlaneBytes + at);
    }
  }
  return {used, any_bit(d, any_exception)};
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
