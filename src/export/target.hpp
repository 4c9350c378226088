// The format of an export, where its files go, and which outputs it can hold.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "export/binary_formats.hpp"
#include "export/export.hpp"
#include "export/text_formats.hpp"

namespace ringfold {

struct Target {
  /// One of these two is set.
  const TextFormat* text = nullptr;
  const BinaryFormat* binary = nullptr;
  std::filesystem::path folder;
  /// The names of the files begin and end so.
  std::string stem;
  std::string suffix;
  /// Whether the user has named a file, which takes a lone pattern.
  bool is_file = false;

  explicit Target(const ExportOptions& options);

  /// Tells whether all rows of an output go into one file.
  [[nodiscard]] bool joins_rows() const { return binary != nullptr && !binary->holds_cake; }
  /// Returns the unit of the files, which for some formats is not that of the result.
  [[nodiscard]] const Unit& unit_for(const ExportedOutput& output,
                                     const ExportOptions& options) const;
  /// Says why the output cannot be written, if it cannot.
  [[nodiscard]] std::optional<std::string> obstacle(const ExportedOutput& output,
                                                    const ExportOptions& options) const;
};

}  // namespace ringfold
