// The values of one bin's pixels, and their moments in float64.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_ENGINE_CPU_MEASURE_BIN_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_ENGINE_CPU_MEASURE_BIN_INL_HPP
#undef RINGFOLD_ENGINE_CPU_MEASURE_BIN_INL_HPP
#else
#define RINGFOLD_ENGINE_CPU_MEASURE_BIN_INL_HPP
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/bin_major_plan.hpp"
#include "engine/cpu/kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace ringfold::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline void fill_bin(const BinPixels& bin, const float* HWY_RESTRICT raw, float variance_floor) {
  const std::size_t count = bin.count;
  float* HWY_RESTRICT values = bin.values;
  const float* darks = bin.darks;
  const float* normalizations = bin.normalizations;
  for (std::size_t i = 0; i < count; ++i)
    values[i] = (darks != nullptr ? raw[i] - darks[i] : raw[i]) / normalizations[i];
  std::fill_n(values + count, BinMajorPlan::kPadding, std::numeric_limits<float>::quiet_NaN());
  float* HWY_RESTRICT variances = bin.variances;
  if (variances == nullptr) return;
  for (std::size_t i = 0; i < count; ++i) variances[i] = std::max(variance_floor, raw[i]);
  std::fill_n(variances + count, BinMajorPlan::kPadding, 0.0F);
}

inline bool holds_whole_counts(const BinPixels& bin) {
  const auto holds_with = [&](auto dark_of) HWY_ATTR {
    unsigned all = 1;
    for (std::size_t i = 0; i < bin.count; ++i) {
      all &= unsigned{std::isnan(bin.values[i])} |
             unsigned{is_whole_count(bin.values[i], bin.normalizations[i], dark_of(i))};
    }
    return all != 0;
  };
  return bin.darks != nullptr ? holds_with([&](std::size_t i) { return bin.darks[i]; })
                              : holds_with([](std::size_t /*i*/) { return 0.0F; });
}

inline Moments measure_bin(const BinPixels& bin, ValueWindow window, double centre) {
  const hn::CappedTag<double, 8> d;
  const hn::Rebind<float, decltype(d)> narrow;
  const auto low = hn::Set(narrow, window.low);
  const auto high = hn::Set(narrow, window.high);
  const auto middle = hn::Set(d, centre);
  Moments moments{.centre = centre};
  auto lowest = hn::Set(narrow, moments.lowest);
  auto highest = hn::Set(narrow, moments.highest);
  auto count = hn::Zero(d);
  auto weight = count;
  auto weight_d = count;
  auto weight2 = count;
  auto weight2_d = count;
  auto weight2_d2 = count;
  auto weight3 = count;
  auto variance = count;
  for (std::size_t i = 0; i < bin.count; i += hn::Lanes(d)) {
    const auto x = hn::LoadU(narrow, bin.values + i);
    const auto inside = hn::And(hn::Ge(x, low), hn::Le(x, high));
    // A median leaves next to nothing.
    if (hn::AllFalse(narrow, inside)) continue;
    lowest = hn::Min(lowest, hn::IfThenElse(inside, x, lowest));
    highest = hn::Max(highest, hn::IfThenElse(inside, x, highest));
    const auto c = hn::IfThenElseZero(inside, hn::LoadU(narrow, bin.weights + i));
    const auto omega = hn::PromoteTo(d, hn::Mul(c, hn::LoadU(narrow, bin.normalizations + i)));
    const auto omega_d =
        hn::Mul(omega, hn::Sub(hn::PromoteTo(d, hn::IfThenElseZero(inside, x)), middle));
    const auto wide_c = hn::PromoteTo(d, c);
    count = hn::Add(count, wide_c);
    weight = hn::Add(weight, omega);
    weight_d = hn::Add(weight_d, omega_d);
    weight2 = hn::MulAdd(omega, omega, weight2);
    weight2_d = hn::MulAdd(omega, omega_d, weight2_d);
    weight2_d2 = hn::MulAdd(omega_d, omega_d, weight2_d2);
    weight3 = hn::MulAdd(hn::Mul(omega, omega), omega, weight3);
    if (bin.variances == nullptr) continue;
    const auto v = hn::IfThenElseZero(inside, hn::LoadU(narrow, bin.variances + i));
    variance = hn::MulAdd(hn::Mul(wide_c, wide_c), hn::PromoteTo(d, v), variance);
  }
  moments.count = hn::GetLane(hn::SumOfLanes(d, count));
  moments.weight = hn::GetLane(hn::SumOfLanes(d, weight));
  moments.weight_d = hn::GetLane(hn::SumOfLanes(d, weight_d));
  moments.weight2 = hn::GetLane(hn::SumOfLanes(d, weight2));
  moments.weight2_d = hn::GetLane(hn::SumOfLanes(d, weight2_d));
  moments.weight2_d2 = hn::GetLane(hn::SumOfLanes(d, weight2_d2));
  moments.weight3 = hn::GetLane(hn::SumOfLanes(d, weight3));
  moments.variance = hn::GetLane(hn::SumOfLanes(d, variance));
  moments.lowest = hn::GetLane(hn::MinOfLanes(narrow, lowest));
  moments.highest = hn::GetLane(hn::MaxOfLanes(narrow, highest));
  return moments;
}

}  // namespace ringfold::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
