#include "engine/cpu/addends.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "codec/bit_planes.hpp"
#include "codec/damaged_data.hpp"
#include "engine/cpu/strip_reader.hpp"

namespace ringfold::cpu {
namespace {

AnyPixelRule rule_of(const Ingredient& ingredient) {
  const Frame& frame = ingredient.frame;
  return make_any_pixel_rule(frame.type, ingredient.invalid_pixels.within(frame.limits));
}

template <class Step>
void naming_damage(const Frame& frame, Step step) {
  try {
    step();
  } catch (const DamagedData& error) {
    throw DamagedData(damage_within(frame, error.what()));
  }
}

class StreamAddend final : public Addend {
 public:
  StreamAddend(std::span<const Ingredient> ingredients, const Kernels& kernels, StageClock& clock)
      : kernels_(kernels) {
    for (const Ingredient& ingredient : ingredients) {
      const Frame& frame = ingredient.frame;
      naming_damage(frame, [&] {
        const std::size_t frame_bytes = ingredient.shape.pixels() * pixel_bytes(frame.type);
        sources_.push_back({&frame, rule_of(ingredient), open_pixels(frame, frame_bytes, clock)});
      });
    }
  }

  void add_to(std::span<double> sums) override {
    for (const Source& source : sources_) {
      const std::size_t element_bytes = pixel_bytes(source.frame->type);
      naming_damage(*source.frame, [&] {
        for (std::span<double> rest = sums; !rest.empty();) {
          const ByteView some = source.stream->take_some(rest.size() * element_bytes);
          kernels_.add_valid(some, source.rule, rest.data());
          rest = rest.subspan(some.size() / element_bytes);
        }
      });
    }
  }

 private:
  struct Source {
    const Frame* frame;
    AnyPixelRule rule;
    std::unique_ptr<PixelStream> stream;
  };

  const Kernels& kernels_;
  std::vector<Source> sources_;
};

/// Returns how many low planes hold only valid values, or 0 unless all ones is a marker.
std::size_t planes_of_valid_counts(const AnyPixelRule& rule) {
  return std::visit(
      []<class T>(const PixelRule<T>& own) -> std::size_t {
        if (own.valid(static_cast<T>(-1)) || !own.valid(0)) return 0;
        auto highest = static_cast<double>(own.short_of_markers(own.allowed).high);
        if (own.dummy.low <= own.dummy.high && own.dummy.low > 0)
          highest = std::min(highest, static_cast<double>(own.dummy.low) - 1);
        std::size_t planes = 0;
        while (planes < kMostAddedPlanes && static_cast<double>((2U << planes) - 1) <= highest)
          ++planes;
        return planes;
      },
      rule);
}

/// Adds chunks of counts as bit planes, so that only their sum is unshuffled. Sums of integers are
/// exact, so a strip that has to go the plain way changes no bit.
class PlaneAddend final : public Addend {
 public:
  PlaneAddend(std::span<const Ingredient> ingredients, const Kernels& kernels, StageClock& clock)
      : kernels_(kernels),
        element_bytes_(pixel_bytes(ingredients.front().frame.type)),
        strip_sums_(kStripBytes / element_bytes_),
        planes_(kStripBytes + lz4::kSlackBytes, 0),
        added_(strip_sums_.size() * sizeof(std::uint32_t)),
        pixels_(added_.size()) {
    for (const Ingredient& ingredient : ingredients) {
      Source& source = sources_.emplace_back(Source{&ingredient.frame, rule_of(ingredient)});
      source.valid_planes = planes_of_valid_counts(source.rule);
      naming_damage(ingredient.frame, [&] {
        source.reader.open(std::get<BitshuffleChunk>(ingredient.frame.content).stored,
                           element_bytes_, ingredient.shape.pixels(), kernels, clock);
      });
    }
  }

  void add_to(std::span<double> sums) override {
    while (!sums.empty()) {
      if (unused_.empty()) add_next_strips();
      const std::size_t count = std::min(sums.size(), unused_.size());
      for (std::size_t i = 0; i < count; ++i) sums[i] += unused_[i];
      sums = sums.subspan(count);
      unused_ = unused_.subspan(count);
    }
  }

 private:
  struct Source {
    const Frame* frame;
    AnyPixelRule rule;
    std::size_t valid_planes = 0;
    StripReader reader = StripReader();
  };

  void add_next_strips() {
    static const AnyPixelRule rule_of_sums =
        make_any_pixel_rule(PixelType::int32, {.negatives = Negatives::markers});
    const std::size_t plane_bytes = strip_sums_.size() / 8;
    std::ranges::fill(strip_sums_, 0);
    std::ranges::fill(added_, 0);
    std::size_t largest_sum = 0;
    for (Source& source : sources_) {
      ByteView planes;
      naming_damage(*source.frame,
                    [&] { planes = {planes_.data(), source.reader.read_strip(planes_.data())}; });
      const std::size_t count_planes =
          std::min(source.valid_planes, planes.size() / plane_bytes - 1);
      largest_sum += (std::size_t{1} << count_planes) - 1;
      const auto sum_planes = static_cast<std::size_t>(std::bit_width(largest_sum));
      if (source.valid_planes > 0 &&
          kernels_.add_planes(planes, plane_bytes, count_planes, sum_planes, added_.data()))
        continue;
      const ByteSpan own(pixels_.data(), kStripBytes);
      unshuffle_bits(planes, element_bytes_, own);
      kernels_.add_valid(own, source.rule, strip_sums_.data());
    }
    // The plane of markers comes last and repeats, which makes their sums negative.
    unshuffle_bits(ByteView(added_).first((kSumPlanes + 1) * plane_bytes), sizeof(std::int32_t),
                   pixels_);
    kernels_.add_valid(pixels_, rule_of_sums, strip_sums_.data());
    unused_ = strip_sums_;
  }

  const Kernels& kernels_;
  std::size_t element_bytes_;
  std::vector<Source> sources_;
  Buffer<double> strip_sums_;
  std::span<const double> unused_;
  Bytes planes_;
  Bytes added_;
  Bytes pixels_;
};

}  // namespace

std::unique_ptr<Addend> open_addend(std::span<const Ingredient> ingredients, const Kernels& kernels,
                                    StageClock& clock) {
  const PixelType type = ingredients.front().frame.type;
  const bool are_chunks = std::ranges::all_of(ingredients, [&](const Ingredient& own) {
    return own.frame.type == type && std::holds_alternative<BitshuffleChunk>(own.frame.content);
  });
  const bool fit = ingredients.size() <= std::size_t{1} << (kSumPlanes - kMostAddedPlanes);
  if (are_chunks && is_counter(type) && ingredients.size() > 2 && fit)
    return std::make_unique<PlaneAddend>(ingredients, kernels, clock);
  return std::make_unique<StreamAddend>(ingredients, kernels, clock);
}

}  // namespace ringfold::cpu
