// Helpers for all C++ tests.
#pragma once

#include <gmock/gmock.h>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <random>
#include <string>

#include "geometry/geometry.hpp"
#include "platform/buffer.hpp"
#include "ringfold/error.hpp"

namespace ringfold::test {

class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  /// Both ends included.
  std::size_t between(std::size_t low, std::size_t high) { return low + bits() % (high - low + 1); }
  double uniform(double low, double high) {
    return low + (high - low) * static_cast<double>(bits() >> 11) * 0x1p-53;
  }
  bool chance(double probability) { return uniform(0, 1) < probability; }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }

 private:
  std::mt19937_64 engine_;
};

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::string operator/(const std::string& name) const { return path_ / name; }
  /// Makes the folders on the way too.
  void write(const std::string& name, std::string_view text) const;

 private:
  std::filesystem::path path_;
};

/// Tilted and turned, with the beam on or beside a generic detector of this shape.
Geometry random_geometry(Random& random, Shape shape);

/// Noise, runs and repeats at all distances: what gives LZ4 every kind of sequence.
Bytes compressible_bytes(Random& random, std::size_t count);

/// Flips a bit, overwrites a byte or cuts the end off.
void damage(Random& random, Bytes& bytes);

inline auto throws_error_with(const std::string& words) {
  return testing::ThrowsMessage<Error>(testing::HasSubstr(words));
}

}  // namespace ringfold::test
