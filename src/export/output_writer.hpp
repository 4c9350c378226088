// Names, and writes, the files of one output.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "export/index_table.hpp"
#include "export/staged_files.hpp"
#include "export/target.hpp"

namespace ringfold {

/// Throughout, a row without a number stands for the mean.
class OutputWriter {
 public:
  using Row = std::optional<std::size_t>;

  /// `rows` are the selected ones, lost or not. They and `target` outlive the writer.
  OutputWriter(const ExportedOutput& output, const ExportOptions& options, const Target& target,
               std::span<const Row> rows, bool is_only_output);

  /// Tells whether all goes into the one file that the user has named.
  [[nodiscard]] bool is_lone_file() const { return is_lone_file_; }
  [[nodiscard]] std::vector<std::string> file_names() const;
  /// Adds each numbered file to the index, if there is one.
  void write(StagedFiles& files, IndexTable* index);
  void add_warnings(std::vector<std::string>& warnings) const;

 private:
  [[nodiscard]] bool is_lost(Row row) const;
  [[nodiscard]] Bins read(Row row) const;
  /// Returns the rows that get files of their own.
  [[nodiscard]] std::vector<Row> written_rows() const;
  /// Only in text is each sector of a cake a file.
  [[nodiscard]] std::size_t files_per_row() const;
  [[nodiscard]] std::string title(Row row, std::size_t sector) const;
  void write_text(Row row, StagedFiles& files, IndexTable* index);
  void write_binary(const std::string& name, std::span<const Row> rows, StagedFiles& files) const;

  ExportedOutput output_;
  const Target& target_;
  std::span<const Row> rows_;
  bool is_mean_;
  bool is_lone_file_;
  std::string stem_;
  const Unit& unit_;
  std::vector<double> x_;
  std::size_t without_error_ = 0;
  std::size_t blank_ = 0;
  std::string first_blank_;
};

}  // namespace ringfold
