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
#include "engine/cpu/accumulate_tile-inl.hpp"
#include "engine/cpu/convert_pixels-inl.hpp"
#include "engine/cpu/measure_bin-inl.hpp"
#include "engine/cpu/stage_strip-inl.hpp"
#include "engine/cpu/transpose_strip-inl.hpp"

namespace ringfold::cpu::HWY_NAMESPACE {
namespace {

constexpr Kernels kKernels{HWY_TARGET,      ringfold::HWY_NAMESPACE::decode_lz4_planes,
                           stage_strip,     transpose_strip,
                           accumulate_tile, total_lanes,
                           measure_bin,     convert_pixels};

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
