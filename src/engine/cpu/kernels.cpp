#include "engine/cpu/kernels.hpp"

#include <string>

#include "platform/fail.hpp"
#include "platform/text.hpp"

// Highway includes this file again for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/kernels.cpp"
#include <hwy/foreach_target.h>
// Only after foreach_target.h:
#include <hwy/highway.h>

#include "codec/lz4_block-inl.hpp"
#include "engine/cpu/accumulate_scatter-inl.hpp"
#include "engine/cpu/accumulate_tile-inl.hpp"
#include "engine/cpu/add_planes-inl.hpp"
#include "engine/cpu/convert_pixels-inl.hpp"
#include "engine/cpu/list_counts-inl.hpp"
#include "engine/cpu/measure_bin-inl.hpp"
#include "engine/cpu/rank_bin-inl.hpp"
#include "engine/cpu/stage_strip-inl.hpp"
#include "engine/cpu/transpose_rows-inl.hpp"
#include "engine/cpu/transpose_strip-inl.hpp"

namespace ringfold::cpu::HWY_NAMESPACE {
namespace {

constexpr Kernels kKernels{
    .target = HWY_TARGET,
    .decode_lz4 = ringfold::HWY_NAMESPACE::decode_lz4_planes,
    .stage_strip = stage_strip,
    .list_counts = list_counts,
    .transpose_strip = transpose_strip,
    .convert_counts = convert_counts,
    .convert_pixels = convert_pixels,
    .add_valid = add_valid,
    .add_planes = add_planes,
    .round_sums = round_sums,
    .transpose_rows = transpose_rows,
    .accumulate_tile = accumulate_tile,
    .accumulate_scatter = accumulate_scatter,
    .total_lanes = total_lanes,
    .keep_pixels = keep_pixels,
    .gather_rows = gather_rows,
    .widen_row = widen_row,
    .fill_bin = fill_bin,
    .measure_bin = measure_bin,
    .holds_whole_counts = holds_whole_counts,
    .total_share = total_share,
    .first_reaching = first_reaching,
    .keep_between = keep_between,
};

}  // namespace
}  // namespace ringfold::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace ringfold::cpu {

std::string_view Kernels::name() const {
  // Which of its two fallbacks Highway builds depends on the compiler.
  return target == HWY_SCALAR || target == HWY_EMU128 ? "scalar" : hwy::TargetName(target);
}

std::vector<const Kernels*> available_kernels() {
  std::vector<const Kernels*> kernels{HWY_CHOOSE_TARGET_LIST(kKernels),
                                      HWY_CHOOSE_FALLBACK(kKernels)};
  const std::int64_t supported = hwy::SupportedTargets() | HWY_SCALAR | HWY_EMU128;
  std::erase_if(kernels, [&](const Kernels* table) {
    return table == nullptr || (table->target & supported) == 0;
  });
  return kernels;
}

const Kernels& choose_kernels(std::string_view name) {
  std::string names = "auto";
  for (const Kernels* kernels : available_kernels()) {
    if (name == "auto" || to_lower(name) == to_lower(kernels->name())) return *kernels;
    names.append(", ").append(kernels->name());
  }
  fail("the instruction set '{}' is not available on this processor; choose from {}", name, names);
}

}  // namespace ringfold::cpu
#endif
