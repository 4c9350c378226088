// What a result records about the files that it is made of.
#pragma once

#include <string>

#include "result/description.hpp"
#include "source/file_rows.hpp"

namespace ringfold {

std::string real_path(const std::string& path);

/// Does the work of ScanSource::describe.
ResultDescription describe_files(const FileRows& rows);

}  // namespace ringfold
