// What the start of an HDF5 file says about the program that writes it.
#pragma once

#include <cstdint>
#include <optional>

#include "platform/file.hpp"

namespace ringfold::hdf5 {

/// Returns where the superblock lies, or nothing if this is no HDF5 file.
std::optional<std::uint64_t> find_superblock(const File& file);

enum class Writer : std::uint8_t {
  /// The file was closed, or its format is too old to tell.
  none,
  /// A single-writer, multiple-reader (SWMR) writer holds it or left it open.
  swmr,
  /// Another kind of writer holds it, and so its structure may change at any moment.
  alive,
  /// Such a writer has ended without closing it.
  gone,
};

Writer writer_of(const File& file);

}  // namespace ringfold::hdf5
