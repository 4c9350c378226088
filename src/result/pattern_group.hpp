// The parts that the NXdata groups of a result have in common.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "hdf5/reading.hpp"
#include "hdf5/writing.hpp"
#include "result/result_description.hpp"

namespace ringfold {

void label(const hdf5::Node& node, std::string_view long_name, std::string_view units);

/// "azimuthal_axis" and "radial_axis", or the latter alone.
std::vector<std::string> axis_names(const OutputGrid& grid);
/// The lengths of those axes, between `before` and `after`.
hdf5::Extent pattern_extent(const hdf5::Extent& before, const OutputGrid& grid,
                            const hdf5::Extent& after = {});

/// A group whose signal is I. An axis called "." has no values.
hdf5::Node signal_group(const hdf5::Node& parent, const char* name,
                        const std::vector<std::string>& axes, bool as_image);

/// Allocated at once, so that it can be written by offset. If it `fills`, it holds NaN, or 0 if it
/// is of integers.
hdf5::Node writable_array(const hdf5::Node& group, const char* name, hid_t type,
                          const hdf5::Extent& extent, bool fills = true);

/// HDF5 cannot be interrupted while it fills an array, so `lay_out_result` fills the larger ones.
inline constexpr std::size_t kMostValuesFilledAtOnce = std::size_t{1} << 24;

/// I, any I_errors, and frame_status, with the rows in the shape `rows`.
void add_row_arrays(const hdf5::Node& group, const OutputDescription& output,
                    const hdf5::Extent& rows);

}  // namespace ringfold
