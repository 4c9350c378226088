// Finds and opens the sources of virtual datasets, and keeps a bounded number of them open.
#pragma once

#include <exception>
#include <filesystem>
#include <list>
#include <memory>
#include <optional>
#include <string>

#include "hdf5/linked_files.hpp"
#include "input/hdf5/array.hpp"

namespace ringfold {

struct SourceName {
  /// "." is the file that holds the virtual dataset.
  std::string file;
  std::string dataset;

  auto operator<=>(const SourceName&) const = default;
};

inline std::optional<std::string> find_source_file(const std::filesystem::path& referrer,
                                                   const std::filesystem::path& name) {
  return hdf5::find_linked_file(referrer, name, "HDF5_VDS_PREFIX");
}

class SourceCache {
 public:
  /// Throws MissingData if the source is not there. `referrer` is the file that names it.
  std::shared_ptr<Array> open(const File& referrer, const SourceName& source);

 private:
  struct Entry {
    std::string referrer;
    SourceName source;
    std::shared_ptr<Array> array;
    std::exception_ptr failure;
  };

  /// The most recently used first.
  std::list<Entry> entries_;
};

}  // namespace ringfold
