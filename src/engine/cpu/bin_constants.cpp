#include "engine/cpu/bin_constants.hpp"

#include <algorithm>
#include <cmath>
#include <mutex>
#include <utility>

#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

double scale_for(double largest) {
  return largest == 0 ? 1 : std::ldexp(1.0, -std::ilogb(largest) - 1);
}

}  // namespace

BinConstants::Terms BinConstants::terms_of(std::size_t pixel, double weight) const {
  Terms terms{};
  terms[kCount] = weight;
  if (is_for_scatter_) {
    const double omega = static_cast<float>(weight * plan_.normalization[pixel]);
    terms[kNormalization] = omega;
    terms[kNormalization2] = omega * omega;
    terms[kVariance] = omega * omega * omega;
    return terms;
  }
  terms[kSignal] = -weight * plan_.dark_of(pixel);
  terms[kNormalization] = weight * plan_.normalization[pixel];
  terms[kVariance] = weight * weight * variance_floor_;
  terms[kNormalization2] = terms[kNormalization] * terms[kNormalization];
  return terms;
}

BinConstants::BinConstants(const Pattern& pattern, std::size_t threads)
    : plan_(*pattern.plan),
      is_for_scatter_(pattern.statistic.reports_scatter()),
      kinds_(is_for_scatter_ ? kAllSumKinds : pattern.statistic.sum_kinds()),
      variance_floor_(pattern.statistic.has_errors() ? pattern.statistic.variance_floor() : 0),
      totals_(plan_.bins * kinds_) {
  const Plan& plan = plan_;
  const auto first_pixel = [&](std::size_t part) { return plan.shape.pixels() * part / threads; };
  std::mutex merging;

  Terms largest{};
  parallel_for(threads, threads, [&](std::size_t part) {
    Terms own{};
    for (std::size_t pixel = first_pixel(part), end = first_pixel(part + 1); pixel < end; ++pixel) {
      // Every term grows with the weight.
      float weight = 0;
      for (const PlanEntry entry : plan.entries_of(pixel))
        weight = std::max(weight, std::abs(entry.weight));
      if (weight == 0) continue;
      const auto terms = terms_of(pixel, weight);
      for (std::size_t kind = 0; kind < kinds_; ++kind)
        own[kind] = std::max(own[kind], std::abs(terms[kind]));
    }
    const std::scoped_lock lock(merging);
    for (std::size_t kind = 0; kind < kinds_; ++kind)
      largest[kind] = std::max(largest[kind], own[kind]);
  });
  std::ranges::transform(largest, scales_.begin(), scale_for);

  parallel_for(threads, threads, [&](std::size_t part) {
    std::vector<ExactSum> own(totals_.size());
    for (std::size_t pixel = first_pixel(part), end = first_pixel(part + 1); pixel < end; ++pixel)
      add_pixel(pixel, own);
    const std::scoped_lock lock(merging);
    for (std::size_t i = 0; i < own.size(); ++i) totals_[i] += own[i];
  });
  whole_.reserve(totals_.size());
  for (std::size_t kind = 0; kind < kinds_; ++kind) {
    for (std::size_t bin = 0; bin < plan.bins; ++bin) whole_.push_back(remaining(bin, kind, {}));
  }
}

void BinConstants::add_pixel(std::size_t pixel, std::span<ExactSum> by_bin) const {
  for (const PlanEntry entry : plan_.entries_of(pixel)) {
    const auto terms = terms_of(pixel, entry.weight);
    for (std::size_t kind = 0; kind < kinds_; ++kind) {
      // Without a dark or a floor of the variance, most terms are 0.
      if (terms[kind] != 0) by_bin[entry.bin * kinds_ + kind].add(terms[kind] * scales_[kind]);
    }
  }
}

void BinConstants::complete(const CountedSums& counted, std::size_t first_bin, std::size_t end_bin,
                            const BinSums<float>& sums) const {
  for (std::size_t kind = 0; kind < kinds_; ++kind) {
    const double* own = counted.kind(kind);
    const double* whole = &whole_[kind * plan_.bins];
    float* target = sums.kind(kind).data();
    if (own == nullptr) {
      for (std::size_t bin = first_bin; bin < end_bin; ++bin)
        target[bin] = static_cast<float>(whole[bin]);
      continue;
    }
    for (std::size_t bin = first_bin; bin < end_bin; ++bin)
      target[bin] = static_cast<float>(own[bin * counted.stride] + whole[bin]);
  }
}

void BinConstants::leave_out(std::span<const std::uint32_t> pixels, const CountedSums& counted,
                             const BinSums<float>& sums, LostTerms& lost) const {
  for_each_rest(pixels, lost, [&](std::size_t bin, const Terms& rest) {
    for (std::size_t kind = 0; kind < kinds_; ++kind) {
      const double* own = counted.kind(kind);
      sums.kind(kind)[bin] =
          static_cast<float>((own != nullptr ? own[bin * counted.stride] : 0) + rest[kind]);
    }
  });
}

BinConstants::Terms BinConstants::whole(std::size_t bin) const {
  Terms terms{};
  for (std::size_t kind = 0; kind < kinds_; ++kind) terms[kind] = whole_[kind * plan_.bins + bin];
  return terms;
}

void BinConstants::for_each_rest(
    std::span<const std::uint32_t> pixels, LostTerms& lost,
    const std::function<void(std::size_t bin, const Terms& rest)>& visit) const {
  if (pixels.empty()) return;
  lost.terms.resize(totals_.size());
  lost.by_bin.resize(plan_.bins);
  std::vector<std::uint32_t> bins;
  for (const std::uint32_t pixel : pixels) {
    add_pixel(pixel, lost.terms);
    for (const PlanEntry entry : plan_.entries_of(pixel)) {
      if (!lost.by_bin[entry.bin]) bins.push_back(entry.bin);
      lost.by_bin[entry.bin] = true;
    }
  }
  for (const std::uint32_t bin : bins) {
    lost.by_bin[bin] = false;
    Terms rest{};
    for (std::size_t kind = 0; kind < kinds_; ++kind)
      rest[kind] = remaining(bin, kind, std::exchange(lost.terms[bin * kinds_ + kind], {}));
    visit(bin, rest);
  }
}

}  // namespace ringfold::cpu
