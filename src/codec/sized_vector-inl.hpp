// Vectors that may be elements of an array, which SVE's own may not.

// Highway's include guard, which lets the file in once for each target.
#if defined(RINGFOLD_CODEC_SIZED_VECTOR_INL_HPP) == defined(HWY_TARGET_TOGGLE)
#ifdef RINGFOLD_CODEC_SIZED_VECTOR_INL_HPP
#undef RINGFOLD_CODEC_SIZED_VECTOR_INL_HPP
#else
#define RINGFOLD_CODEC_SIZED_VECTOR_INL_HPP
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace ringfold::HWY_NAMESPACE {

#if HWY_TARGET == HWY_SVE2_128

using SizedBytes = svuint8_t __attribute__((arm_sve_vector_bits(128)));
using SizedWords = svuint16_t __attribute__((arm_sve_vector_bits(128)));
using SizedFloats = svfloat32_t __attribute__((arm_sve_vector_bits(128)));
using SizedDoubles = svfloat64_t __attribute__((arm_sve_vector_bits(128)));

SizedBytes sized_vector_of(std::uint8_t);
SizedWords sized_vector_of(std::uint16_t);
SizedFloats sized_vector_of(float);
SizedDoubles sized_vector_of(double);

template <class D>
using SizedVec = decltype(sized_vector_of(hwy::HWY_NAMESPACE::TFromD<D>()));

#else

template <class D>
using SizedVec = hwy::HWY_NAMESPACE::Vec<D>;

#endif

}  // namespace ringfold::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
