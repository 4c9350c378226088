// Exports every result under a folder, into a tree that mirrors it.
#pragma once

#include <functional>
#include <string>

#include "export/export.hpp"

namespace ringfold {

/// Exactly one of these is called for each file that is, or may be, a result.
struct FolderListener {
  std::function<void(const ExportReport&)> on_exported;
  std::function<void(const std::string& why)> on_left_out;
  std::function<void(const std::string& why)> on_failed;
};

/// One result's failure does not stop the others. Refuses a folder that holds no result.
void export_folder(const ExportOptions& options, const FolderListener& listener);

}  // namespace ringfold
