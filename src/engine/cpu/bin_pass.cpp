#include "engine/cpu/bin_pass.hpp"

#include <atomic>
#include <functional>
#include <limits>
#include <span>

#include "engine/cpu/gathered_bin.hpp"
#include "platform/parallel.hpp"

namespace ringfold::cpu {
namespace {

constexpr float kDropped = std::numeric_limits<float>::quiet_NaN();

/// Returns the kSuspect bits.
template <class T>
std::uint32_t gather_band(std::span<const BandEntry> entries, const T* frame,
                          const PixelRule<T> rule, const float* given_variance, float* raw) {
  // The rows are too far apart for the processor to see what comes next.
  constexpr std::size_t kLookAhead = 128;
  std::uint32_t suspects = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (i + kLookAhead < entries.size()) __builtin_prefetch(frame + entries[i + kLookAhead].pixel);
    const auto [pixel, place] = entries[i];
    const T value = frame[pixel];
    const bool valid =
        rule.valid(value) && (given_variance == nullptr || usable_variance(given_variance[pixel]));
    raw[place] = valid ? static_cast<float>(value) : kDropped;
    if (!rule.plausible.contains(value) && valid) suspects |= rule.suspicion(value);
  }
  return suspects;
}

}  // namespace

std::uint32_t BinPass::run(std::span<const DecodedFrame> frames, PixelType type,
                           const InvalidPixels& invalid, std::size_t threads) const {
  using Gather = std::function<std::uint32_t(std::span<const BandEntry>, const std::uint8_t*,
                                             const float*, float*)>;
  const Gather gather = visit_pixel_type(type, [&]<class T>(T) -> Gather {
    return [rule = make_pixel_rule<T>(invalid)](auto entries, const std::uint8_t* pixels,
                                                const float* variances, float* raw) {
      return gather_band(entries, reinterpret_cast<const T*>(pixels), rule, variances, raw);
    };
  });
  const std::vector<std::uint32_t>& first_entry = bands_.bins.first_entry;
  const std::size_t bands = bands_.first_bin.size() - 1;
  std::atomic<std::uint32_t> suspects = 0;
  parallel_for(frames.size() * bands, threads, [&](std::size_t task) {
    const DecodedFrame& frame = frames[task / bands];
    const float* given_variance =
        statistic_.error_model == ErrorModel::variance ? frame.variances : nullptr;
    const std::size_t first_bin = bands_.first_bin[task % bands];
    const std::size_t end_bin = bands_.first_bin[task % bands + 1];
    const std::size_t first = first_entry[first_bin];
    thread_local Buffer<float> raw;
    raw.resize(first_entry[end_bin] - first);
    suspects |= gather(std::span(bands_.entries).subspan(first, raw.size()), frame.pixels,
                       given_variance, raw.data());
    GatheredBin gathered(bands_.bins, statistic_, kernels_, given_variance);
    for (std::size_t bin = first_bin; bin < end_bin; ++bin)
      gathered.reduce(bin, raw.data() + (first_entry[bin] - first), frame.sums);
  });
  return suspects;
}

}  // namespace ringfold::cpu
