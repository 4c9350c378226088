// The formats of other programs that are not text.
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "export/exported_output.hpp"
#include "hdf5/writing.hpp"

namespace ringfold {

/// Holds what goes into one file.
struct ExportedRows {
  const ExportedOutput& output;
  const Unit& unit;
  /// The radial centres are in that unit here.
  const std::vector<double>& x;
  /// These may be lost ones too. No number stands for the mean.
  std::span<const std::optional<std::size_t>> rows;
  /// Returns no elements for a row that was lost.
  std::function<Bins(std::optional<std::size_t>)> read;
  std::function<std::string(std::optional<std::size_t>)> title;
};

struct BinaryFormat {
  std::string_view name;
  /// A file may have any of these, and gets the first. They have spaces between them.
  std::string_view suffixes;
  /// Such a format has a file for each row. The others have one for all rows.
  bool holds_cake;
  /// The axis is converted to this unit, unless it has another one of the same quantity that
  /// `also_unit` names. The format takes any unit if both are empty.
  std::string_view unit;
  std::string_view also_unit;
  bool needs_even_steps;
  bool needs_map;
  void (*write)(const std::string& path, const ExportedRows& rows);
};

std::span<const BinaryFormat> binary_formats();

/// Says why the format cannot hold an output whose radial centres are `x`, if it cannot.
std::optional<std::string> obstacle_to(const BinaryFormat& format, const ExportedOutput& output,
                                       const Unit& unit, const std::vector<double>& x);

/// Tells whether ringfold wrote the file in one of these formats.
bool is_exported_binary(const std::string& path);

// The rest is for the writers.

/// Images and HDF5 files name this as their "creator".
inline constexpr const char* kExportCreator = "ringfold export";

hdf5::Node create_exported_file(const std::string& path);
/// Writes the last axis of an array at the place `before` on the others.
void write_curve(const hdf5::Node& array, std::vector<hsize_t> before,
                 std::span<const double> values);

void write_cansas(const std::string& path, const ExportedRows& rows);
void write_dioptas_batch(const std::string& path, const ExportedRows& rows);
void write_diffraction_map(const std::string& path, const ExportedRows& rows);
void write_cake_edf(const std::string& path, const ExportedRows& rows);
void write_cake_tiff(const std::string& path, const ExportedRows& rows);

}  // namespace ringfold
