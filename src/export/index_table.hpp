// NAME.index.tsv, which says of each numbered file where it came from and what the counters were.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "export/exported_output.hpp"

namespace ringfold {

class IndexTable {
 public:
  /// Refuses a name that is taken by anything but such a table. `result` outlives it.
  IndexTable(std::string path, const ExportedResult& result);

  /// A sector of a cake has its `azimuth`.
  void add(const std::string& file, std::size_t row, std::optional<double> azimuth);
  [[nodiscard]] bool empty() const { return lines_.empty(); }

  /// Keeps the lines of an earlier table whose files are still there, since another format or other
  /// rows may have been exported to the same folder.
  [[nodiscard]] std::string text();

 private:
  using Cells = std::vector<std::string>;

  std::size_t column_named(const std::string& name);
  [[nodiscard]] std::string earlier_text() const;

  std::string path_;
  const ResultDescription& result_;
  std::vector<const Counter*> counters_;
  /// One file has several stacks, so that its name alone does not tell them apart.
  bool needs_datasets_ = false;
  Cells headings_;
  /// The key is the first cell.
  std::map<std::string, Cells> lines_;
};

}  // namespace ringfold
