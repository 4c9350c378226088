// The parts that the NXdata groups of a result have in common.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "hdf5/reading.hpp"
#include "hdf5/writing.hpp"
#include "result/description.hpp"

namespace ringfold {

void label(const hdf5::Node& node, std::string_view long_name, std::string_view units);

/// Returns "azimuthal_axis" and "radial_axis", or the latter alone.
std::vector<std::string> axis_names(const OutputDescription& output);
/// Returns the lengths of those axes, between `before` and `after`.
hdf5::Extent pattern_extent(const hdf5::Extent& before, const OutputDescription& output,
                            const hdf5::Extent& after = {});

/// Gives a group the attributes that name "I" as its signal. An axis without values is ".".
void describe_signal(const hdf5::Node& group, const std::vector<std::string>& axes, bool as_image);

inline constexpr const char* kPlotGroup = "plot";
using GroupWriter = std::function<void(const hdf5::Node&)>;

/// NXazint takes every NXdata of an entry for its patterns. Other arrays therefore go into a
/// collection, whose default is an NXdata with links to them all. `describe` is applied to both.
void write_with_plot(const hdf5::Node& entry, const char* name, const GroupWriter& fill,
                     const GroupWriter& describe);

/// The array is allocated at once, so that it can be written by offset. If it `fills`, it holds
/// NaN, or 0 if it is of integers.
hdf5::Node writable_array(const hdf5::Node& group, const char* name, hid_t type,
                          const hdf5::Extent& extent, bool fills = true);

/// HDF5 cannot be interrupted while it fills an array, so Filler::blank fills the larger ones.
inline constexpr std::size_t kMostValuesFilledAtOnce = std::size_t{1} << 24;

/// Adds I, any I_errors, and frame_status, with the rows in the shape `rows`.
void add_row_arrays(const hdf5::Node& group, const OutputDescription& output,
                    const hdf5::Extent& rows);

/// Writes a counter's values under its name, with its units.
void write_counter(const hdf5::Node& group, const Counter& counter);

}  // namespace ringfold
