// Faint frames to sums, at a cost that follows their photons.
//
// A block lists the lit pixels in its part of a frame, and adds their terms to the bins with
// integer atomics, so that their order does not matter. A frame is bright if a part has too many of
// them, or an invalid or suspect pixel. That follows from its own pixels alone.
#include <algorithm>
#include <cstring>

#include "engine/cuda/kernels.hpp"
#include "engine/cuda/launch.cuh"
#include "engine/sum_kinds.hpp"

namespace ringfold::cuda {
namespace {

constexpr unsigned kPhotonThreads = 256;
constexpr unsigned kOctetPixels = 8;
/// A thread asks for this many octets before it waits for any, and the block for one stretch.
constexpr unsigned kOctetsAtOnce = 4;
constexpr unsigned kStretchPixels = kPhotonThreads * kOctetsAtOnce * kOctetPixels;
/// A part's stretches are spread over the frame, so that the parts are alike.
constexpr unsigned kPartStretches = 8;
/// With more than one pixel in so many lit, the tiles are about as quick.
constexpr unsigned kPixelsPerPhoton = 128;
constexpr unsigned kMostPartPhotons = kPartStretches * kStretchPixels / kPixelsPerPhoton;

/// An exact sum of up to 2^23 floats. Each word takes those of 16 neighbouring exponents.
struct ExactSum {
  static constexpr unsigned kWordExponents = 16;
  static constexpr unsigned kFractionBits = 23;

  unsigned long long words[256 / kWordExponents];  // NOLINT(google-runtime-int): atomicAdd's type.

  __device__ __forceinline__ void add(float term) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, &term, sizeof bits);
    const unsigned stored_exponent = bits >> kFractionBits & 0xFF;
    const unsigned exponent = std::max(stored_exponent, 1U);
    const std::uint64_t digits =
        (bits & ((1U << kFractionBits) - 1)) | (stored_exponent != 0 ? 1U << kFractionBits : 0);
    const std::uint64_t size = digits << exponent % kWordExponents;
    if (size != 0) atomicAdd(&words[exponent / kWordExponents], bits >> 31 != 0 ? 0 - size : size);
  }

  [[nodiscard]] __device__ __forceinline__ float total() const {
    double sum = 0;
    double unit = 0x1p-150;
#pragma unroll
    for (const auto word : words) {
      sum += static_cast<double>(static_cast<std::int64_t>(word)) * unit;
      unit *= 1 << kWordExponents;
    }
    return static_cast<float>(sum);
  }
};

struct PhotonSums {
  ExactSum signal;
  ExactSum variance;
};

static_assert(sizeof(PhotonSums) == kPhotonFloatsPerBin * sizeof(float));

template <class T>
struct alignas(sizeof(T) == 1 ? 8 : 16) PixelOctet {
  T values[kOctetPixels];

  [[nodiscard]] __device__ __forceinline__ bool is_blank() const {
    std::uint32_t words[sizeof values / 4];
    std::memcpy(words, values, sizeof values);
    std::uint32_t any = 0;
#pragma unroll
    for (const std::uint32_t word : words) any |= word;
    return any == 0;
  }
};

/// It holds 0 beyond the frame's end.
template <class T>
__device__ __forceinline__ PixelOctet<T> load_octet(const T* pixels, unsigned first,
                                                    unsigned pixel_count) {
  if (first + kOctetPixels <= pixel_count &&
      reinterpret_cast<std::uintptr_t>(pixels) % alignof(PixelOctet<T>) == 0)
    return *reinterpret_cast<const PixelOctet<T>*>(pixels + first);
  PixelOctet<T> octet;
#pragma unroll
  for (unsigned i = 0; i < kOctetPixels; ++i)
    octet.values[i] = first + i < pixel_count ? pixels[first + i] : T{};
  return octet;
}

struct PhotonList {
  unsigned count;
  unsigned pixels[kMostPartPhotons];
};

/// Returns false if the list has overflowed.
template <class T>
__device__ __forceinline__ bool list_stretch(const DevicePhotons& plan, const T* pixels,
                                             unsigned stretch, unsigned most, PhotonList& list) {
  const auto first_of = [&](unsigned k) {
    return stretch * kStretchPixels + (k * kPhotonThreads + threadIdx.x) * kOctetPixels;
  };
  PixelOctet<T> octets[kOctetsAtOnce];
#pragma unroll
  for (unsigned k = 0; k < kOctetsAtOnce; ++k)
    octets[k] = load_octet(pixels, first_of(k), plan.pixels);
  // This has a bit for each of the thread's pixels.
  std::uint32_t lit = 0;
#pragma unroll
  for (unsigned k = 0; k < kOctetsAtOnce; ++k) {
    if (octets[k].is_blank()) continue;
    unsigned own = 0;
#pragma unroll
    for (unsigned i = 0; i < kOctetPixels; ++i) own |= octets[k].values[i] != 0 ? 1U << i : 0;
    lit |= (own & __ldg(plan.unmasked + first_of(k) / kOctetPixels)) << k * kOctetPixels;
  }
  if (lit == 0) return true;
  unsigned place = atomicAdd(&list.count, static_cast<unsigned>(__popc(lit)));
  for (; lit != 0 && place < most; lit &= lit - 1) {
    const auto bit = static_cast<unsigned>(__ffs(static_cast<int>(lit)) - 1);
    list.pixels[place++] = first_of(bit / kOctetPixels) + bit % kOctetPixels;
  }
  return lit == 0;
}

/// The grid is parts by frames.
template <class T>
__global__ void __launch_bounds__(kPhotonThreads)
    add_photons(DevicePhotons plan, DeviceFrames frames, PixelRule<T> rule, unsigned parts,
                std::uint32_t* is_bright, PhotonSums* sums) {
  __shared__ PhotonList list;
  const unsigned frame = blockIdx.y;
  const auto* pixels = reinterpret_cast<const T*>(frames.pixels + frame * frames.stride_bytes);
  const unsigned most = std::min(plan.pixels / kPixelsPerPhoton, unsigned{kMostPartPhotons});
  if (threadIdx.x == 0) list.count = 0;
  __syncthreads();
  for (unsigned stretch = blockIdx.x; stretch * kStretchPixels < plan.pixels; stretch += parts) {
    if (__syncthreads_or(!list_stretch(plan, pixels, stretch, most, list)) == 0) continue;
    if (threadIdx.x == 0) atomicOr(&is_bright[frame], 1U);
    return;
  }
  for (unsigned i = threadIdx.x; i < list.count; i += kPhotonThreads) {
    const unsigned pixel = list.pixels[i];
    const T raw = pixels[pixel];
    if (!rule.valid(raw) || !rule.plausible.contains(raw)) atomicOr(&is_bright[frame], 1U);
    const auto value = static_cast<float>(raw);
    for (unsigned e = plan.first_entry[pixel]; e < plan.first_entry[pixel + 1]; ++e) {
      const PlanEntry entry = plan.entries[e];
      PhotonSums& own = sums[std::size_t{frame} * plan.bins + entry.bin];
      own.signal.add(entry.weight * value);
      if (plan.has_errors) own.variance.add(entry.weight * entry.weight * fmaxf(value, 0));
    }
  }
}

/// The grid is bins by frames.
__global__ void __launch_bounds__(kPhotonThreads)
    total_photons(DevicePhotons plan, const std::uint32_t* is_bright, const PhotonSums* exact,
                  DeviceSums sums) {
  const unsigned bin = blockIdx.x * kPhotonThreads + threadIdx.x;
  const std::size_t frame = blockIdx.y;
  if (bin >= plan.bins || is_bright[frame] != 0) return;
  const PhotonSums& own = exact[frame * plan.bins + bin];
  float* target = sums.values + frame * sums.frame_stride + bin;
  target[kSignal * plan.bins] = own.signal.total();
  target[kNormalization * plan.bins] = static_cast<float>(plan.bin_normalization[bin]);
  if (plan.has_errors) target[kVariance * plan.bins] = own.variance.total();
}

}  // namespace

cudaError_t load_photon_kernels() {
  const cudaError_t status = for_each_pixel_type([]<class T>(T) { return load(add_photons<T>); });
  return status == cudaSuccess ? load(total_photons) : status;
}

cudaError_t enqueue_faint_sums(const DevicePhotons& plan, const DeviceFrames& frames,
                               PixelType type, const InvalidPixels& invalid,
                               std::uint32_t* is_bright, float* scratch, const DeviceSums& sums,
                               cudaStream_t stream) {
  const bool counts_zeros = visit_pixel_type(type, [&]<class T>(T zero) {
    const PixelRule<T> rule = make_pixel_rule<T>(invalid);
    return rule.valid(zero) && rule.plausible.contains(zero);
  });
  const auto marks_bytes = static_cast<std::size_t>(reinterpret_cast<std::uint8_t*>(scratch) -
                                                    reinterpret_cast<std::uint8_t*>(is_bright));
  if (plan.bins == 0 || !counts_zeros) return cudaMemsetAsync(is_bright, 1, marks_bytes, stream);

  auto* exact = reinterpret_cast<PhotonSums*>(scratch);
  cudaError_t status = cudaMemsetAsync(
      is_bright, 0, marks_bytes + std::size_t{frames.count} * plan.bins * sizeof *exact, stream);
  if (status != cudaSuccess) return status;
  const unsigned parts = blocks_for(plan.pixels, kPartStretches * kStretchPixels).x;
  status = visit_pixel_type(type, [&](auto zero) {
    using T = decltype(zero);
    return launch(add_photons<T>, dim3(parts, frames.count), kPhotonThreads, stream, plan, frames,
                  make_pixel_rule<T>(invalid), parts, is_bright, exact);
  });
  if (status != cudaSuccess) return status;
  return launch(total_photons, dim3(blocks_for(plan.bins, kPhotonThreads).x, frames.count),
                kPhotonThreads, stream, plan, is_bright, exact, sums);
}

}  // namespace ringfold::cuda
