#include "input/input.hpp"

#include <tuple>
#include <utility>

namespace ringfold {

InputFacts InputFacts::without_path(InputName name, StackInfo info) {
  info.name = info.name.substr(std::exchange(name.path, {}).size());
  if (info.reopen) name.open = std::exchange(info.reopen, {});
  return {std::move(name), std::move(info)};
}

bool InputFacts::can_stand_for(const InputFacts& other) const {
  const auto is_plain = [](const InputFacts& facts) { return !facts.name.open && !facts.fault; };
  const auto members = [](const InputFacts& facts) {
    const StackInfo& own = facts.info;
    return std::tie(facts.name.dataset, own.name, own.shape, own.frames, own.scan_shape,
                    own.warnings, own.fixed_length, own.image_numbers, facts.links,
                    facts.holds_pixels, facts.mask, facts.limits, facts.has_frame_masks);
  };
  return is_plain(*this) && is_plain(other) && members(*this) == members(other);
}

InputName Input::name() const {
  InputName whole = facts->name;
  whole.path = path;
  return whole;
}

}  // namespace ringfold
