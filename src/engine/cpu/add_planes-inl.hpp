// Adds counts while they are bit planes, with an adder for each bit of a vector.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_ADD_PLANES_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_ADD_PLANES_INL_HPP
#undef RINGFOLD_ENGINE_CPU_ADD_PLANES_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_ADD_PLANES_INL_HPP
#endif

#include <hwy/highway.h>

#include "engine/cpu/stage_strip-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

inline bool add_planes(ByteView planes, std::size_t plane_bytes, std::size_t count_planes,
                       std::size_t sum_planes, std::uint8_t* HWY_RESTRICT sums) {
  const hn::CappedTag<std::uint8_t, 64> d;
  // The last plane stands for all above it too.
  const std::size_t written = planes.size() / plane_bytes;
  const auto load = [&](std::size_t plane, std::size_t at)
                        HWY_ATTR { return hn::Load(d, planes.data() + plane * plane_bytes + at); };
  auto others = hn::Zero(d);
  for (std::size_t at = 0; at < plane_bytes; at += hn::Lanes(d)) {
    auto high = hn::Zero(d);
    auto all = hn::Not(high);
    for (std::size_t plane = 0; plane < count_planes; ++plane) all = hn::And(all, load(plane, at));
    for (std::size_t plane = count_planes; plane < written; ++plane) {
      all = hn::And(all, load(plane, at));
      high = hn::Or(high, load(plane, at));
    }
    others = hn::Or(others, hn::AndNot(all, high));
  }
  if (any_bit(d, others)) return false;

  for (std::size_t at = 0; at < plane_bytes; at += hn::Lanes(d)) {
    std::uint8_t* sum = sums + at;
    auto carry = hn::Zero(d);
    for (std::size_t plane = 0; plane < sum_planes; ++plane, sum += plane_bytes) {
      const auto own = plane < count_planes ? load(plane, at) : hn::Zero(d);
      const auto before = hn::Load(d, sum);
      const auto either = hn::Xor(before, own);
      hn::Store(hn::Xor(either, carry), d, sum);
      carry = hn::Or(hn::And(before, own), hn::And(either, carry));
    }
    std::uint8_t* markers = sums + kSumPlanes * plane_bytes + at;
    hn::Store(hn::Or(hn::Load(d, markers), load(written - 1, at)), d, markers);
  }
  return true;
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
