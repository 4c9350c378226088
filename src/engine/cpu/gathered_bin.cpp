#include "engine/cpu/gathered_bin.hpp"

namespace ringfold::cpu {

void GatheredBin::reduce(std::size_t bin, const float* raw, const BinSums<float>& sums) {
  const std::size_t first = plan_.first_entry[bin];
  const std::size_t count = plan_.first_entry[bin + 1] - first;
  const auto own = [&](const auto& all) { return all.empty() ? nullptr : all.data() + first; };
  values_.resize(count + BinMajorPlan::kPadding);
  if (statistic_.uses_pixel_variance()) variances_.resize(values_.size());
  pixels_ = {count,
             values_.data(),
             variances_.empty() ? nullptr : variances_.data(),
             own(plan_.weights),
             own(plan_.normalizations),
             own(plan_.darks),
             own(plan_.shares)};
  holds_whole_counts_.reset();
  kernels_.fill_bin(pixels_, raw, statistic_.variance_floor());
  for (std::size_t i = 0; given_variance_ != nullptr && i < count; ++i)
    variances_[i] = given_variance_[plan_.pixels[first + i]];

  const BinTotals totals = reduce_bin(*this, statistic_);
  for (std::size_t kind = 0; kind < statistic_.sum_kinds(); ++kind)
    sums.kind(kind)[bin] = totals[kind];
}

bool GatheredBin::holds_whole_counts() {
  if (!holds_whole_counts_) holds_whole_counts_ = kernels_.holds_whole_counts(pixels_);
  return *holds_whole_counts_;
}

std::uint64_t GatheredBin::total_share() {
  total_share_ = kernels_.total_share(pixels_);
  return total_share_;
}

RankedPixel GatheredBin::first_reaching(std::uint64_t share) {
  spare_values_.resize(values_.size());
  spare_shares_.resize(values_.size());
  return kernels_.first_reaching(pixels_, share, total_share_, spare_values_.data(),
                                 spare_shares_.data());
}

}  // namespace ringfold::cpu
