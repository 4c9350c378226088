// One mapping of a virtual dataset: a selection in it, and the source that supplies it.
#pragma once

#include <optional>
#include <vector>

#include "input/hdf5/selection.hpp"
#include "input/hdf5/source_cache.hpp"

namespace ringfold {

struct Mapping {
  /// May hold "%b", which stands for the number of a block on the first axis.
  SourceName pattern;
  hdf5::Handle target_space;
  hdf5::Handle source_space;
  /// Each is empty if that side is not a series of rectangles.
  std::optional<ImageSelection> target;
  std::optional<ImageSelection> source;
  /// The whole source is mapped, and its shape is known only once it is open.
  bool whole_source = false;
  /// The target's bounds on the first leading axis.
  hsize_t begin = 0;
  hsize_t end = H5S_UNLIMITED;

  [[nodiscard]] bool numbered() const { return source_name(0) != source_name(1); }
  [[nodiscard]] SourceName source_name(hsize_t block) const;
};

/// Finds the mappings that may cover an image without looking at them all.
class MappingIndex {
 public:
  MappingIndex(hid_t creation, const std::string& name);

  /// In the file's order: where they overlap, the later one wins.
  [[nodiscard]] const std::vector<Mapping>& all() const { return mappings_; }
  [[nodiscard]] std::vector<const Mapping*> near(std::span<const hsize_t> position) const;

 private:
  std::vector<Mapping> mappings_;
  std::vector<const Mapping*> by_begin_;
  /// The largest end among by_begin_[0..i].
  std::vector<hsize_t> reach_;
};

}  // namespace ringfold
