#include "support.hpp"

#include <cstdlib>
#include <stdexcept>

#include "platform/file.hpp"

namespace ringfold::test {

TemporaryFolder::TemporaryFolder() {
  std::string pattern = std::filesystem::temp_directory_path() / "ringfold-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot create " + pattern);
  path_ = pattern;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

void TemporaryFolder::write(const std::string& name, std::string_view text) const {
  std::filesystem::create_directories((path_ / name).parent_path());
  write_text_file(path_ / name, text);
}

Geometry random_geometry(Random& random, Shape shape) {
  Geometry geometry;
  geometry.detector.pixel1_m = random.uniform(50e-6, 200e-6);
  geometry.detector.pixel2_m = random.uniform(50e-6, 200e-6);
  geometry.detector.orientation = static_cast<Orientation>(random.between(1, 4));
  geometry.distance_m = random.uniform(0.01, 0.2);
  geometry.poni1_m =
      random.uniform(-0.3, 1.3) * static_cast<double>(shape.rows) * geometry.detector.pixel1_m;
  geometry.poni2_m =
      random.uniform(-0.3, 1.3) * static_cast<double>(shape.columns) * geometry.detector.pixel2_m;
  geometry.rot1_rad = random.uniform(-0.03, 0.03);
  geometry.rot2_rad = random.uniform(-0.03, 0.03);
  geometry.rot3_rad = random.uniform(-3, 3);
  geometry.wavelength_m = random.uniform(0.2e-10, 2e-10);
  return geometry;
}

Bytes compressible_bytes(Random& random, std::size_t count) {
  Bytes bytes;
  while (bytes.size() < count) {
    const std::size_t length = random.between(1, random.pick<std::size_t>({8, 40, 300, 3000}));
    if (bytes.empty() || random.chance(0.4)) {
      for (std::size_t i = 0; i < length; ++i)
        bytes.push_back(static_cast<std::uint8_t>(random.bits()));
      continue;
    }
    const std::size_t distance =
        random.between(1, std::min(bytes.size(), random.pick<std::size_t>({1, 4, 16, 140, 9000})));
    for (std::size_t i = 0; i < length; ++i) bytes.push_back(bytes[bytes.size() - distance]);
  }
  bytes.resize(count);
  return bytes;
}

void damage(Random& random, Bytes& bytes) {
  const std::size_t at = random.between(0, bytes.size() - 1);
  switch (random.between(0, 4)) {
    case 0: bytes.resize(at); break;
    case 1: bytes[at] = random.pick<std::uint8_t>({0x00, 0x0F, 0xF0, 0xFF}); break;
    default: bytes[at] ^= static_cast<std::uint8_t>(1U << random.between(0, 7));
  }
}

}  // namespace ringfold::test
