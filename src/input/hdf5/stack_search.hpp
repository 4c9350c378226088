// Finds the frames in a file when the user has not named them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "input/hdf5/dataset_stack.hpp"

namespace ringfold {

/// The path of the file's one stack: a dataset, or the group of a Dectris series.
/// If there are none or several, the error says what was found.
std::string find_stack(const Hdf5File& file);

/// Whether a path ends in one of the names that detectors give their frames.
bool names_frames(const std::string& path);

/// What lies under one of the names at a file's root.
struct EntryContent {
  std::vector<std::string> stacks;
  std::vector<std::string> dead_links;
  std::vector<std::string> single_images;
};

/// A Dectris series, or a broken link at the place where NeXus keeps frames. Neither needs a
/// search.
std::optional<std::string> usual_stack(const Hdf5File& file);

/// Leaves out single images, which beside stacks are spectra or tables more often than frames.
EntryContent search_entry(const Hdf5File& file, const std::string& entry);

}  // namespace ringfold
