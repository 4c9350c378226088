// The synthetic stacks on which speed is measured.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "platform/pixel_type.hpp"

namespace ringfold {

enum class Content : std::uint8_t {
  /// Frame i is one Poisson draw of 100/(1 + q²), plus i mod 500.
  liquid,
  /// Frames have Poisson noise on a smooth background and six Gaussian rings.
  rings,
  /// The frames of a file are repeated.
  recorded,
};

struct Setup {
  double distance_m;
  double poni1_m;
  double poni2_m;
  double rot1_rad;
  double rot2_rad;
  double wavelength_m;
};

struct Workload {
  std::string_view name;
  std::string_view detector;
  PixelType type;
  Setup setup;
  Content content;
  /// Multiplies the mean counts.
  double scale;
  /// The stack is meant to be integrated with these options.
  std::string_view job;
};

inline constexpr Setup kTilted{0.1, 0.08, 0.07, 0.02, -0.01, 1e-10};

inline constexpr auto kWorkloads = std::to_array<Workload>({
    {"liquid",
     "Eiger4M",
     PixelType::uint32,
     {1, 0, 0, 0, 0, 1e-10},
     Content::liquid,
     1,
     "--npt 1000"},
    {"powder", "Eiger4M", PixelType::uint32, kTilted, Content::rings, 1,
     "--npt 1000 --error-model poisson"},
    {"sparse", "Eiger2_4M", PixelType::uint16, kTilted, Content::rings, 0.001,
     "--npt 1000 --split bbox"},
    {"faint", "Eiger2_4M", PixelType::uint16, kTilted, Content::rings, 0.00005,
     "--npt 1000 --split bbox"},
    {"xrdct",
     "PilatusCdTe2M",
     PixelType::int32,
     {0.8, 0.14, 0.125, 0, 0, 0.18e-10},
     Content::rings,
     5,
     "--npt 2500 --error-model poisson --polarization 1"},
    {"real", "Eiger4M", PixelType::uint32, kTilted, Content::recorded, 1, "--npt 1000"},
    {"cake", "Eiger4M", PixelType::uint32, kTilted, Content::rings, 1,
     "--npt 1000 --npt-azim 360 --split bbox"},
});

std::string poni_text(const Workload& workload);

/// Returns the mean count at q, in 1/nm, before any correction.
double mean_count(const Workload& workload, double q_per_nm);

}  // namespace ringfold
